package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"example.com/treeline/pattern"
	"example.com/treeline/vectors"
)

// askWithin is longer than any wait of the API's own.
const askWithin = 30 * time.Second

func apiFlag(cmd *cobra.Command) *string {
	return cmd.Flags().String("api", "", "ask the query API at `URL`, with the first key of TREELINE_API_KEY (where one is needed, the default is TREELINE_HTTP_ADDR)")
}

func (a *app) apiClient(url string) *vectors.Client {
	client := &vectors.Client{URL: url, HTTP: &http.Client{Timeout: askWithin}}
	if url == "" {
		host, port, _ := net.SplitHostPort(a.cfg.HTTPAddr)
		if host == "" || net.ParseIP(host).IsUnspecified() {
			host = "127.0.0.1"
		}
		client.URL = net.JoinHostPort(host, port)
	} else if keys := a.cfg.APIKeys(); len(keys) > 0 {
		client.Key = keys[0].Reveal()
	}
	if !strings.Contains(client.URL, "://") {
		client.URL = "http://" + client.URL
	}
	return client
}

// listFlags are what similar and recommend share.
type listFlags struct {
	k              *int
	match          string
	items, exclude []string
	where          whereFlag
}

func selectionFlags(cmd *cobra.Command, usualK int, kUsage, itemUsage string) *listFlags {
	f := &listFlags{k: topFlag(cmd, usualK, kUsage)}
	cmd.Flags().StringVar(&f.match, "match", "", "list only ids that fit `PATTERN`, in which * stands for any text; commas separate several")
	cmd.Flags().StringArrayVar(&f.items, "item", nil, itemUsage+"; may be repeated, and asks the API")
	cmd.Flags().StringArrayVar(&f.exclude, "exclude", nil, "leave `ID` out; may be repeated, and asks the API")
	cmd.Flags().Var(&f.where, "where", "list only nodes whose attributes fit `JSON`, such as '{\"in_stock\": true}'; asks the API")
	return f
}

// whereFlag is the conditions on attributes, as the API takes them.
type whereFlag map[string]any

func (w *whereFlag) Set(text string) error {
	if !json.Valid([]byte(text)) {
		return errors.New("it is not valid JSON")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber() // it may hold a long id
	return decoder.Decode(w)
}
func (w *whereFlag) String() string { return "" }
func (w *whereFlag) Type() string   { return "JSON" }

func (f *listFlags) selection() vectors.Selection {
	s := vectors.Selection{Match: pattern.Parse(f.match), Exclude: f.exclude, Where: f.where}
	if *f.k > 0 {
		s.K = f.k
	}
	return s
}

func (a *app) askVector(ctx context.Context, client *vectors.Client, id string, asJSON bool) error {
	answer, err := client.Vectors(ctx, vectors.LookupRequest{IDs: []string{id}})
	if err != nil {
		return err
	}
	if answer.Vectors[id] == nil {
		return fmt.Errorf("%q has no edge: check its spelling and prefix", id)
	}
	return a.printVector(vectors.Vector{ID: id, Space: answer.Space, Values: answer.Vectors[id]}, asJSON)
}

func (a *app) askSimilar(ctx context.Context, client *vectors.Client, request vectors.SimilarRequest, asJSON bool) error {
	answer, err := client.Similar(ctx, request)
	if err != nil {
		return err
	}
	if len(answer.Items) == 0 {
		a.log.Info("the list is empty: the node has no edge, or no other fits")
	}
	return a.printList(answer.Items, "cosine", asJSON)
}

func (a *app) askList(ctx context.Context, client *vectors.Client, request vectors.RecommendRequest, asJSON bool) error {
	answer, err := client.Recommend(ctx, request)
	if err != nil {
		return err
	}
	if answer.Source == vectors.Popular {
		a.log.Info("the graph knows no edge to go by, so these are the popular nodes")
	}
	if asJSON {
		return a.printJSON(answer.Items)
	}
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	header := "rank\tscore\tid"
	if request.Explain {
		header += "\tbecause"
	}
	fmt.Fprintln(out, header)
	for i, item := range answer.Items {
		fmt.Fprintf(out, "%d\t%.4f\t%s", i+1, item.Score, printable(item.ID))
		separator := "\t"
		for _, id := range item.Because {
			fmt.Fprint(out, separator, printable(id))
			separator = ", "
		}
		fmt.Fprintln(out)
	}
	return out.Flush()
}

func (a *app) pairCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "pair SRC DST",
		GroupID: groupRead,
		Short:   "Show what the graph says of two nodes",
		Long:    "Pair asks a member's query API for the features of two nodes. Backfill gives the same as of past times.",
		Example: "  treeline pair alice bob\n  treeline pair alice bob --api http://treeline:8081 --json",
		Args:    cobra.ExactArgs(2), ValidArgsFunction: cobra.NoFileCompletions,
	}
	asJSON, url := cmd.Flags().Bool("json", false, "print JSON"), apiFlag(cmd)
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		answer, err := a.apiClient(*url).Pairs(ctx, vectors.PairsRequest{Pairs: []vectors.Pair{{Src: args[0], Dst: args[1]}}})
		if err != nil {
			return err
		}
		for _, pair := range answer.Pairs {
			if *asJSON {
				return a.printJSON(pair)
			}
			err = a.printFeatures(pair.Features)
		}
		return err
	})
	return cmd
}

func (a *app) printFeatures(features map[string]*float64) error {
	out := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	for _, name := range slices.Sorted(maps.Keys(features)) {
		value := "null"
		if features[name] != nil {
			value = strconv.FormatFloat(*features[name], 'g', 6, 64)
		}
		fmt.Fprintf(out, "%s\t%s\n", printable(name), value)
	}
	return out.Flush()
}
