package recommend

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"example.com/treeline/internal/compute/kernel"
)

// units is the width of the hidden layer. The first is linear, and the others are rectified.
const units = 32

// Ranker scores candidates by their features, with one hidden layer. It never changes.
type Ranker struct {
	hidden           kernel.Matrix // features or mostFeatures × units
	output           [units]float32
	edges, described int // of the graph that it was fitted to, and its nodes with attributes
	// ordered says that it goes by successors, and repeats that it was fitted to lists that may hold repeats.
	ordered, repeats bool
}

// rule returns a ranker that is a weighted sum of some features.
func rule(weights map[int]float32) *Ranker {
	r := &Ranker{hidden: kernel.NewMatrix(mostFeatures, units), output: [units]float32{1}, ordered: true}
	for feature, weight := range weights {
		r.hidden.Row(feature)[0] = weight
	}
	return r
}

// defaultRanker serves until a graph has enough edges to fit one. It follows the owner's own latest edges, the walk and
// the successors, and then attributes and popularity.
var defaultRanker = rule(map[int]float32{featureFaded: 2, featureChance: 1, featureAfter: 0.3, featureDegree: 0.1, featureRecent + 2: 0.05,
	featureKin: 1, featureLike + ofOwner: 0.7, featureLike + ofAll: 0.4})

// rules are the obvious ways to rank, which a fit must not do worse than. Under repeats, all put the latest first.
var rules = []*Ranker{
	defaultRanker,
	rule(map[int]float32{featureRecency: 30, featureDegree: 1}),
	rule(map[int]float32{featureRecency: 30, featureRecent + 1: 1, featureDegree: 0.01}),
	rule(map[int]float32{featureRecency: 30, featureRecent + 2: 1}),
	rule(map[int]float32{featureRecency: 30, featureNext: 1, featureAfter: 0.1, featureDegree: 0.01}),
}

// rankerVersion changes with the meaning of the features. A ranker of another version is fitted again.
const rankerVersion = 2

type encodedRanker struct {
	Version          uint32
	Edges            int64
	Ordered, Repeats bool
	Hidden           [features * units]float32
	Output           [units]float32
}

// encodedAttributes follows it, if the ranker has weights for attributes.
type encodedAttributes struct {
	Described int64
	Hidden    [(mostFeatures - features) * units]float32
}

// Bytes encodes the ranker in about 8 KB. They hold no id.
func (r *Ranker) Bytes() []byte {
	encoded := encodedRanker{rankerVersion, int64(r.edges), r.ordered, r.repeats, [features * units]float32(r.hidden.Data), r.output}
	data, _ := binary.Append(nil, binary.LittleEndian, &encoded) // its size is fixed
	if more := r.hidden.Data[features*units:]; len(more) > 0 {
		data, _ = binary.Append(data, binary.LittleEndian, &encodedAttributes{int64(r.described), [(mostFeatures - features) * units]float32(more)})
	}
	return data
}

// ParseRanker decodes what Bytes made.
func ParseRanker(data []byte) (*Ranker, error) {
	var encoded encodedRanker
	read, err := binary.Decode(data, binary.LittleEndian, &encoded)
	var attributes encodedAttributes
	width := features
	if err == nil && read < len(data) {
		width, read = mostFeatures, read+binary.Size(&attributes)
		_, err = binary.Decode(data[binary.Size(&encoded):], binary.LittleEndian, &attributes)
	}
	if err != nil || read != len(data) || encoded.Version != rankerVersion {
		return nil, errors.New("the ranker is of another release")
	}
	for _, weight := range slices.Concat(encoded.Hidden[:], attributes.Hidden[:], encoded.Output[:]) {
		if math.IsNaN(float64(weight)) || math.Abs(float64(weight)) > 1e6 {
			return nil, errors.New("the ranker is damaged")
		}
	}
	r := &Ranker{hidden: kernel.NewMatrix(width, units), described: int(attributes.Described), output: encoded.Output, edges: int(encoded.Edges), ordered: encoded.Ordered, repeats: encoded.Repeats}
	copy(r.hidden.Data, slices.Concat(encoded.Hidden[:], attributes.Hidden[:]))
	return r, nil
}

// score appends the score of each row. It leaves the hidden layer's values in work.
func (r *Ranker) score(scores []float32, rows kernel.Matrix, work *kernel.Matrix) []float32 {
	work.Reset(rows.Rows, units)
	rows.Cols = min(rows.Cols, r.hidden.Rows) // attributes may have come or gone since the fit
	kernel.MulAdd(*work, rows, r.hidden.Slice(0, rows.Cols))
	for i := range rows.Rows {
		values := (*[units]float32)(work.Row(i))
		linear := values[0]
		var sums [4]float32
		for j := 0; j < units; j += 4 {
			a, b, c, d := positive(values[j]), positive(values[j+1]), positive(values[j+2]), positive(values[j+3])
			values[j], values[j+1], values[j+2], values[j+3] = a, b, c, d
			sums[0] += a * r.output[j]
			sums[1] += b * r.output[j+1]
			sums[2] += c * r.output[j+2]
			sums[3] += d * r.output[j+3]
		}
		scores = append(scores, sums[0]+sums[1]+sums[2]+sums[3]+(linear-values[0])*r.output[0])
		values[0] = linear
	}
	return scores
}

// positive is max(0, x), without a branch or the built-in's care for NaN.
func positive(x float32) float32 {
	bits := int32(math.Float32bits(x))
	return math.Float32frombits(uint32(bits &^ (bits >> 31)))
}

// larger is max for numbers that are not negative, and likewise quick.
func larger(a, b float32) float32 {
	return math.Float32frombits(max(math.Float32bits(a), math.Float32bits(b)))
}

// softmax turns scores into shares that add up to 1, and returns what it took off each before the exponential.
func softmax(scores []float32) (offset float32) {
	highest, sum := float32(math.Inf(-1)), float32(0)
	for _, score := range scores {
		highest = max(highest, score)
	}
	for i, score := range scores {
		scores[i] = exp(score - highest)
		sum += scores[i]
	}
	for i := range scores {
		scores[i] /= sum
	}
	return highest + float32(math.Log(float64(sum)))
}

// exp keeps clear of subnormal numbers, which are slow, and of infinity.
func exp(x float32) float32 { return float32(math.Exp(float64(max(-60, min(60, x))))) }
