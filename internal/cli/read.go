package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/pattern"
	"example.com/treeline/vectors"
)

// lookup is a node whose vector was found.
type lookup struct {
	reader *vectors.Reader
	meta   vectors.Meta
	vector vectors.Vector
}

// reading is a command that shows something about one node. It reads Redis, or asks a member's query API.
type reading struct {
	fromRedis func(ctx context.Context, node lookup, asJSON bool) error
	fromAPI   func(ctx context.Context, client *vectors.Client, id string, asJSON bool) error
	apiFlags  []string // those that Redis cannot serve
}

func (a *app) readCommand(cmd *cobra.Command, r reading) *cobra.Command {
	cmd.GroupID, cmd.ValidArgsFunction = groupRead, cobra.NoFileCompletions
	cmd.Long += "\n\nIt reads Redis, at TREELINE_REDIS_URL, or with --api asks a member, which answers for untracked nodes too.\n" +
		"An ID includes any prefix that the service adds."
	asJSON, url := cmd.Flags().Bool("json", false, "print JSON"), apiFlag(cmd)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 && cmd.Flags().Changed("item") {
			return nil
		}
		return cobra.ExactArgs(1)(cmd, args)
	}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		if *url != "" || slices.ContainsFunc(r.apiFlags, cmd.Flags().Changed) {
			return r.fromAPI(ctx, a.apiClient(*url), strings.Join(args, ""), *asJSON)
		}
		client, err := connect.NewRedis(a.cfg)
		if err != nil {
			return usageError{err}
		}
		defer client.Close()
		node, err := a.lookUp(ctx, vectors.NewReader(client, a.cfg.RedisPrefix), args[0])
		if err != nil {
			return err
		}
		return r.fromRedis(ctx, node, *asJSON)
	})
	return cmd
}

func (a *app) lookUp(ctx context.Context, reader *vectors.Reader, id string) (lookup, error) {
	meta, err := reader.Meta(ctx)
	if errors.Is(err, vectors.ErrNotPublished) {
		err = fmt.Errorf("%w: is the service running, with this %sNAME?", err, config.Prefix)
	}
	if err != nil {
		return lookup{}, connect.RedisError(a.cfg, err)
	}
	found, err := reader.Get(ctx, id)
	if vector, ok := found[id]; ok || err != nil {
		return lookup{reader, meta, vector}, connect.RedisError(a.cfg, err)
	}
	listed, err := reader.Listed(ctx, id)
	if err != nil {
		return lookup{}, connect.RedisError(a.cfg, err)
	}
	return lookup{}, fmt.Errorf("%q %s", id, whyNoVector(meta, listed, pattern.Parse(meta.TrackMatch).Match(id)))
}

// whyNoVector says as much as Redis can tell, which holds no edges.
func whyNoVector(meta vectors.Meta, listed, fits bool) string {
	limit := fmt.Sprintf("%sMAX_TRACKED, which is reached: raise it, or make room with 'treeline untrack'", config.Prefix)
	switch {
	case !listed && !fits:
		return "is not tracked: 'treeline track' adds a node"
	case meta.OverLimit > 0 && listed && meta.Unseen == 0:
		return "is in the graph, but is kept out by " + limit
	case meta.OverLimit > 0:
		return "has no vector. If it is in the graph, which the status page can tell, it is kept out by " + limit
	case listed:
		return "is tracked, but has no edge: it gets a vector with its first one"
	default:
		return fmt.Sprintf("fits the pattern %q, but has no edge or was removed by 'treeline untrack': check its spelling and prefix, or look it up on the status page", meta.TrackMatch)
	}
}

func (a *app) getCommand() *cobra.Command {
	return a.readCommand(&cobra.Command{
		Use:     "get ID",
		Short:   "Show a node's vector",
		Long:    "Get shows a node's vector, with its version and its space.",
		Example: "  treeline get alice\n  treeline get alice --json",
	}, reading{
		fromRedis: func(_ context.Context, node lookup, asJSON bool) error { return a.printVector(node.vector, asJSON) },
		fromAPI:   a.askVector,
	})
}

func (a *app) printVector(v vectors.Vector, asJSON bool) error {
	if asJSON {
		return a.printJSON(v)
	}
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "id\t%s\n", printable(v.ID))
	if v.Version != 0 { // only what is published has one
		fmt.Fprintf(out, "version\t%d\n", v.Version)
	}
	fmt.Fprintf(out, "space\t%s\n", printable(v.Space))
	if !v.EventTime.IsZero() {
		fmt.Fprintf(out, "event time\t%s\n", v.EventTime.Format(time.RFC3339Nano))
	}
	fmt.Fprintf(out, "dimensions\t%d\nnorm\t%.4g\nvector", len(v.Values), math.Sqrt(vectors.Dot(v.Values, v.Values)))
	for row := range slices.Chunk(v.Values, 8) {
		fmt.Fprintf(out, "\t%s\n", strings.Trim(fmt.Sprintf("% .4f", row), "[]"))
	}
	return out.Flush()
}

func (a *app) similarCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "similar ID",
		Short:   "List the nodes that are most like a node",
		Long:    "Similar lists the nodes whose vectors are nearest to a node's, by cosine.\nIn Redis it searches the vector set if the service keeps one, and otherwise reads every vector.",
		Example: "  treeline similar alice\n  treeline similar alice -k 50 --json\n  treeline similar item:hat --match 'item:*' --api http://127.0.0.1:8080",
	}
	f := selectionFlags(cmd, 10, "list `N` nodes", "also go by the node `ID`")
	return a.readCommand(cmd, reading{
		fromRedis: func(ctx context.Context, node lookup, asJSON bool) error {
			list, err := node.reader.SimilarMatching(ctx, node.vector, *f.k, pattern.Parse(cmp.Or(f.match, "*")).Match)
			if err == nil && len(list) == 0 && f.match != "" {
				a.log.Info("no other node with a vector fits the pattern", "match", f.match)
			}
			if err != nil {
				return connect.RedisError(a.cfg, err)
			}
			return a.printList(list, "cosine", asJSON)
		},
		fromAPI: func(ctx context.Context, client *vectors.Client, id string, asJSON bool) error {
			return a.askSimilar(ctx, client, vectors.SimilarRequest{Node: id, Items: f.items, Selection: f.selection()}, asJSON)
		},
		apiFlags: []string{"item", "exclude", "where"},
	})
}

func (a *app) recommendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "recommend ID",
		Short:   "List the best nodes for a node or a session to link to next",
		Long:    "Recommend lists the best nodes for a node to link to next, without its present neighbours.",
		Example: "  treeline recommend alice\n  treeline recommend alice -k 5 --json\n  treeline recommend --item item:hat --item item:scarf --explain",
	}
	f := selectionFlags(cmd, 0, "list at most `N` nodes (default: the whole list, or from the API 20)", "add `ID` to a session, the oldest first")
	explain := cmd.Flags().Bool("explain", false, "say which edges speak for each node; asks the API")
	return a.readCommand(cmd, reading{
		fromRedis: func(ctx context.Context, node lookup, asJSON bool) error {
			if node.meta.RecommendK == 0 {
				return errors.New("the service keeps no lists in Redis: it runs with " + config.Prefix + "RECOMMEND_K=0. Use --api")
			}
			list, err := node.reader.Recommendations(ctx, node.vector.ID, cmp.Or(*f.k, node.meta.RecommendK))
			if err != nil {
				return connect.RedisError(a.cfg, err)
			}
			if len(list) == 0 {
				a.log.Info("the list is empty: it is not made yet, or the node links to every candidate", "id", node.vector.ID)
			}
			return a.printList(list, "score", asJSON)
		},
		fromAPI: func(ctx context.Context, client *vectors.Client, id string, asJSON bool) error {
			return a.askList(ctx, client, vectors.RecommendRequest{Node: id, Items: f.items, Explain: *explain, Selection: f.selection()}, asJSON)
		},
		apiFlags: []string{"item", "exclude", "where", "match", "explain"},
	})
}

func topFlag(cmd *cobra.Command, usual int, usage string) *int {
	k := cmd.Flags().IntP("top", "k", usual, usage)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if cmd.Flags().Changed("top") && *k < 1 {
			return errors.New("--top must be at least 1")
		}
		return nil
	}
	return k
}

func (a *app) printList(list []vectors.Scored, measure string, asJSON bool) error {
	if asJSON {
		return a.printJSON(list)
	}
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintf(out, "rank\t%s\tid\n", measure)
	for i, item := range list {
		fmt.Fprintf(out, "%d\t%.4f\t%s\n", i+1, item.Score, printable(item.ID))
	}
	return out.Flush()
}

func (a *app) printJSON(value any) error {
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// printable quotes an id that would otherwise break a table or steer the terminal.
func printable(id string) string {
	if quoted := strconv.Quote(id); len(quoted) != len(id)+2 || strings.TrimSpace(id) != id {
		return quoted
	}
	return id
}
