package query

import (
	"math"
	"strings"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/graph"
	"example.com/treeline/vectors"
)

// mostRead edges of one node, in one direction and of one sign, are read. Past that, what needs them all is null:
// a sample would depend on the order in which the nodes arrived, and so differ between a service and a backfill.
const mostRead = 4096

// null stands for a value that is not known. Having no edge gives 0, since some libraries refuse a column of nulls.
var null = math.NaN()

// A pair is positive if it is walked, and negative if its weight is 0 or below.
const positive, negative = 0, 1

var signNames = [...]string{positive: "pos", negative: "neg"}

// Features describes pairs of nodes for a model. Their names depend on the settings alone, and their values on the graph's
// edges alone, but for the cosine.
type Features struct {
	Names []string
	kinds []event.Kind // none if there is only one
}

// NewFeatures returns those of a deployment.
func NewFeatures(cfg *config.Config) *Features {
	f := &Features{kinds: kindsOf(cfg)}
	directionNames := []string{""}
	if cfg.Directed {
		directionNames = []string{"out_", "in_"}
	}
	for _, end := range []string{"src_", "dst_"} {
		for _, direction := range directionNames {
			for _, sign := range signNames {
				f.Names = append(f.Names, end+direction+sign+"_degree", end+direction+sign+"_weight", end+direction+sign+"_recency")
			}
			f.Names = append(f.Names, end+direction+"activity", end+direction+"mean_weight", end+direction+"last_weight")
			for _, kind := range f.kinds {
				f.Names = append(f.Names, end+direction+"degree:"+nameOf(kind), end+direction+"weight:"+nameOf(kind))
			}
		}
		f.Names = append(f.Names, end+"age")
	}
	for _, edge := range []string{"edge_", "reverse_"}[:len(directionNames)] {
		f.Names = append(f.Names, edge+"weight", edge+"recency")
		for _, kind := range f.kinds {
			f.Names = append(f.Names, edge+"weight:"+nameOf(kind))
		}
	}
	f.Names = append(f.Names, "common_neighbours", "paths_pos_pos", "paths_pos_neg", "paths_neg_pos", "paths_neg_neg")
	for _, first := range directionNames {
		for _, second := range directionNames {
			f.Names = append(f.Names, "via_"+first+second+"weight")
		}
	}
	f.Names = append(f.Names, "cosine")
	return f
}

func kindsOf(cfg *config.Config) (kinds []event.Kind) {
	add := func(input string, records *config.Records) {
		kinds = append(kinds, event.NewKind(input, ""))
		for _, action := range records.Actions {
			kinds = append(kinds, event.NewKind(input, strings.ToLower(action.Word)))
		}
	}
	add("", &cfg.Records)
	for i := range cfg.Inputs {
		add(cfg.Inputs[i].Topic, &cfg.Inputs[i].Records)
	}
	if len(kinds) == 1 {
		return nil
	}
	return kinds
}

func nameOf(kind event.Kind) string {
	action := kind.Action()
	if action == "" {
		action = "insert"
	}
	if kind.Input() == "" {
		return action
	}
	return kind.Input() + "/" + action
}

// Of returns each pair's values in the order of the names, with NaN for null. It gets vectors from project.
func (f *Features) Of(g *graph.View, project func([]graph.Node) [][]float32, pairs []vectors.Pair) [][]float64 {
	ends := map[string]*end{}
	var walked []graph.Node
	endOf := func(id string) *end {
		if ends[id] == nil {
			ends[id] = f.describe(g, id)
			if e := ends[id]; e.isStored && g.Has(e.node) {
				walked = append(walked, e.node)
			}
		}
		return ends[id]
	}
	rows := make([][]float64, len(pairs))
	for i, pair := range pairs {
		src, dst := endOf(pair.Src), endOf(pair.Dst)
		row := append(append(make([]float64, 0, len(f.Names)), src.values...), dst.values...)
		row = f.appendEdge(row, g, src, dst)
		if g.Directed() {
			row = f.appendEdge(row, g, dst, src)
		}
		rows[i] = appendPaths(row, g, src, dst)
	}
	for i, vector := range project(walked) {
		ends[g.Name(walked[i])].vector = vector
	}
	for i, pair := range pairs {
		cosine := null
		if src, dst := ends[pair.Src].vector, ends[pair.Dst].vector; src != nil && dst != nil {
			cosine = vectors.Cosine(src, dst)
		}
		rows[i] = append(rows[i], cosine)
	}
	return rows
}

func (f *Features) named(values []float64) map[string]*float64 {
	features := make(map[string]*float64, len(values))
	for i, name := range f.Names {
		features[name] = nil
		if !math.IsNaN(values[i]) {
			features[name] = &values[i]
		}
	}
	return features
}
