// Package eval measures the quality of embeddings on a user's own graph. It holds some edges out of a stream of
// events, runs both methods and some baselines on the rest, and scores them all on the same pairs of nodes.
//
// [Run] is the whole of it. The same input and seed give the same report, for any number of workers.
package eval

import (
	"errors"
	"slices"
	"strings"

	"example.com/treeline/config"
)

// Hold is a way of choosing the edges to hold out.
type Hold string

// The ways of holding out.
const (
	HoldLatest Hold = "latest" // the edges that the newest events insert
	HoldLast   Hold = "last"   // each source's last insert
	HoldRandom Hold = "random" // some of the edges that stand at the end, with all their events
	HoldGiven  Hold = "given"  // Options.Held or Options.Pairs, which are not in the stream
	HoldNone   Hold = "none"
)

// Pair is a test pair for link prediction: a held-out edge, or a non-edge.
type Pair struct {
	Src, Dst string
	IsEdge   bool
}

// Vectors is an embedding by id. All its vectors have one length.
type Vectors = map[string][]float32

// Dim returns the length of the vectors.
func Dim(vectors Vectors) int {
	for _, vector := range vectors {
		return len(vector)
	}
	return 0
}

// Options say what to measure.
type Options struct {
	// Tree and NRP are the settings of the two methods. They must agree on all that shapes the graph and the subset.
	Tree, NRP *config.Config
	// Subset is tracked besides what TRACK_MATCH takes. With neither, the nodes that Pairs start at are tracked;
	// or else the Top of highest degree, among those with Labels if there are any.
	Subset []string
	Top    int

	Hold  Hold
	Share float64 // of the events under HoldLatest, and of the edges under HoldRandom
	Seed  uint64
	Held  *Stream // whose inserts are asked about as if they came after the stream
	Pairs []Pair  // asked as they are; if all are edges, as many non-edges are drawn

	K      int                 // the length of the lists that recall is taken on
	Labels map[string][]string // the classes of some nodes
	// Vectors and Targets are the user's own, and make a row of the report.
	Vectors, Targets Vectors
	Rows             []string // some of RowNames; all if empty

	Replay *Schedule // nil to take the stream as one window

	Progress func(done, total int64) // may be nil
}

// Report is the outcome. Scores are in percent, and nil where they do not apply.
type Report struct {
	Split    Summary   `json:"split"`
	K        int       `json:"k"`
	Rows     []Row     `json:"rows"`
	Stripped *Stripped `json:"without_edges,omitempty"`
	History  History   `json:"replay,omitempty"`
}

// Row is the scores of one way of embedding or ranking.
type Row struct {
	Name          string   `json:"name"`
	LinkPrecision *float64 `json:"link_precision"`
	LinkAUC       *float64 `json:"link_auc"`
	Recall        *float64 `json:"recall"`
	SimilarRecall *float64 `json:"similar_recall"`
	MicroF1       *float64 `json:"micro_f1"`
	Coverage      *float64 `json:"coverage"`
	// NextNew asks for a source's next new target, and NextAny for its next of any kind, in lists that may hold repeats.
	NextNew *NextScores `json:"next_new"`
	NextAny *NextScores `json:"next_any"`
}

// Run splits the stream, and scores each row on that split.
func Run(stream *Stream, options Options) (*Report, error) {
	if options.Progress == nil {
		options.Progress = func(int64, int64) {}
	}
	attributeDim := options.Tree.AttributeDim
	options.Tree, options.NRP = edgesAlone(options.Tree), edgesAlone(options.NRP)
	stream.numbered = !stream.timed && options.Tree.EdgeTTL == 0
	s, err := newSplit(stream, &options)
	if err != nil {
		return nil, err
	}
	classes, err := newClassification(s.tracked, options.Labels)
	if err != nil {
		return nil, err
	}
	s.Labelled = len(classes.ids)
	report := &Report{Split: s.Summary, K: options.K}
	ev := newEvaluation(s, &options)
	ev.attributes, ev.attributeDim, ev.timed = stream.attributes, attributeDim, stream.timed
	asksOfAttributes := len(options.Rows) == 0 || slices.ContainsFunc(options.Rows, func(row string) bool { return strings.HasSuffix(row, "-attributes") })
	if len(ev.attributes) > 0 && asksOfAttributes {
		if report.Stripped, err = ev.strip(classes); err != nil {
			return nil, err
		}
	}
	if options.Replay != nil {
		report.History = ev.replay(*options.Replay)
	}
	chosen := slices.DeleteFunc(slices.Clone(candidates), func(c candidate) bool {
		return len(options.Rows) > 0 && !slices.Contains(options.Rows, c.name)
	})
	if options.Vectors != nil {
		chosen = append(chosen, candidate{"yours", (*evaluation).userVectors})
	}
	for i, c := range chosen {
		options.Progress(int64(i), int64(len(chosen)))
		row := ev.scoreRow(c.name, c.build(ev), classes)
		if row != (Row{Name: c.name}) {
			report.Rows = append(report.Rows, row)
		}
	}
	if len(report.Rows)+len(report.History) == 0 {
		return nil, errors.New("there is nothing to measure: none of the rows has a score on this split")
	}
	return report, stream.Err()
}

func (ev *evaluation) scoreRow(name string, m model, classes classification) Row {
	row, s := Row{Name: name}, ev.split
	if m.scores != nil && s.Positives > 0 && s.Negatives > 0 {
		precision, auc := linkScores(s.pairs, m.scores(s.pairs))
		row.LinkPrecision, row.LinkAUC = percent(precision), percent(auc)
	}
	if m.lists != nil && s.Positives > 0 {
		lists := m.lists()
		row.Recall, row.Coverage, row.NextNew = percent(recall(s.relevant, lists)), percent(s.coverage(lists)), nextScores(s.nextNew, lists)
	}
	if m.withRepeats != nil && s.NextAny > 0 {
		row.NextAny = nextScores(s.nextAny, m.withRepeats())
	}
	if m.all != nil && s.Positives > 0 {
		row.SimilarRecall = percent(recall(s.relevant, ev.nearest(m.all())))
	}
	if m.vectors != nil && len(classes.ids) > 0 {
		row.MicroF1 = percent(classes.microF1(m.vectors, s.Seed, ev.pool))
	}
	return row
}

func percent(share float64) *float64 { return new(100 * share) }
