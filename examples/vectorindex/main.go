// Vectorindex shows how to search Treeline's vectors with an index inside Redis, a vector set (Redis 8 or later).
// It brings the set up to date, and prints the nodes nearest to one:
//
//	go run ./examples/vectorindex -redis redis://localhost:6379/0 ID
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/vectors"
)

func main() {
	url := flag.String("redis", "redis://localhost:6379/0", "the service's TREELINE_REDIS_URL")
	prefix := flag.String("prefix", "treeline", "the service's TREELINE_REDIS_PREFIX")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *url, *prefix, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer, url, prefix, id string) error {
	if id == "" {
		return errors.New("name a node")
	}
	options, err := redis.ParseURL(url)
	if err != nil {
		return err
	}
	client := redis.NewClient(options)
	defer client.Close()

	index := prefix + "-index" // outside the keys that the service owns
	if err := rebuild(ctx, client, vectors.NewReader(client, prefix), index); err != nil {
		return err
	}
	nearest, err := client.VSimWithArgsWithScores(ctx, index, &redis.VectorRef{Name: id}, &redis.VSimArgs{Count: 11}).Result()
	for _, near := range nearest {
		if near.Name != id {
			fmt.Fprintf(out, "%.4f %q\n", 2*near.Score-1, near.Name) // Redis maps the cosine onto 0 to 1
		}
	}
	return err
}

// rebuild fills a new set and swaps it in, so that searches never see half of one, nor a node that has left.
func rebuild(ctx context.Context, client *redis.Client, reader *vectors.Reader, index string) error {
	ids, err := reader.IDs(ctx)
	if err != nil {
		return err
	}
	found, err := reader.Get(ctx, ids...)
	if err != nil {
		return err
	}
	if len(found) == 0 {
		return vectors.ErrNotPublished
	}
	next := index + "-next"
	if err := client.Del(ctx, next).Err(); err != nil {
		return err
	}
	for batch := range slices.Chunk(slices.Collect(maps.Values(found)), 1000) {
		pipe := client.Pipeline()
		for _, v := range batch {
			values := make([]float64, len(v.Values))
			for i, x := range v.Values {
				values[i] = float64(x)
			}
			pipe.VAddWithArgs(ctx, next, v.ID, &redis.VectorValues{Val: values}, &redis.VAddArgs{NoQuant: true})
		}
		if _, err := pipe.Exec(ctx); err != nil {
			return err
		}
	}
	return client.Rename(ctx, next, index).Err()
}
