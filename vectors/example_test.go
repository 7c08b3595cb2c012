package vectors_test

import (
	"context"
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/vectors"
)

func ExampleReader_Get() {
	reader := vectors.NewReader(redis.NewClient(&redis.Options{Addr: "localhost:6379"}), "treeline")
	found, err := reader.Get(context.Background(), "alice", "bob")
	if err != nil {
		log.Fatal(err)
	}
	if len(found) == 2 {
		fmt.Println(vectors.Cosine(found["alice"].Values, found["bob"].Values))
	}
}
