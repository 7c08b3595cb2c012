package content

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"example.com/treeline/attribute"
	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
	"example.com/treeline/pattern"
)

// Model gives, for some attributes, the vector that nodes with those usually have. It is linear, and never changes.
// Its features are a constant, the terms of its vocabulary, and the values of each embedding in order of their keys.
type Model struct {
	stored
	encoded []byte
	rows    map[uint64]int32 // of each term, and the first of each embedding
	// Each has a row for each feature: of the attribute block, and of the blocks before it.
	block, structure kernel.Matrix
}

// stored is a model as a space holds it, in JSON. It has no id and no text.
type stored struct {
	schema
	Space string `json:"space"` // that the structure is in
	// Nodes had attributes when it was fitted, and the graph had so many Edges.
	Nodes  int     `json:"nodes"`
	Edges  int     `json:"edges"`
	Length float32 `json:"length"` // the mean of the structure's

	Terms     []uint64  `json:"terms"`
	Rarities  []float32 `json:"rarities"`
	Block     []byte    `json:"block"` // bfloat16, by rows
	Structure []byte    `json:"structure"`
}

// number fills in rows, and returns how many there are.
func (m *Model) number() int {
	m.rows = make(map[uint64]int32, len(m.Terms))
	for i, hash := range m.Terms {
		m.rows[hash] = int32(1 + i)
	}
	count := 1 + len(m.Terms)
	for _, key := range slices.Sorted(maps.Keys(m.Means)) {
		m.rows[key] = int32(count)
		count += len(m.Means[key])
	}
	return count
}

// features is a sparse row.
type features struct {
	index  []int32
	values []float32
}

// appendFeatures adds nothing for attributes of which the model knows none. The terms together count as much as each embedding.
func (m *Model) appendFeatures(f *features, r *reading, set attribute.Set) {
	m.read(r, set)
	first := len(f.index)
	for _, term := range r.terms {
		if row, found := m.rows[term.hash]; found && int(row) <= len(m.Terms) {
			f.index, f.values = append(f.index, row), append(f.values, term.weight*m.Rarities[row-1])
		}
	}
	dense.Normalize(f.values[first:])
	for _, e := range r.embeddings {
		for i := range e.values {
			f.index = append(f.index, m.rows[e.key]+int32(i))
		}
		f.values = append(f.values, e.values...)
	}
	if dense.Normalize(f.values[first:]); len(f.index) > first {
		f.index, f.values = append(f.index, 0), append(f.values, 1)
	}
}

// scratch is one goroutine's.
type scratch struct {
	reading
	features
	mixture
	sum kernel.Matrix
}

// predict returns a set's features times one of the model's matrices. It is valid until the next call.
func (s *scratch) predict(m *Model, by kernel.Matrix, set attribute.Set) []float32 {
	f := &s.features
	f.index, f.values = f.index[:0], f.values[:0]
	m.appendFeatures(f, &s.reading, set)
	s.sum.Reset(1, by.Cols)
	kernel.Gather(s.sum.Row(0), by, f.index, f.values)
	return s.sum.Row(0)
}

// encode returns the model as every member will read it, with 16 bits for each weight.
func (m *Model) encode() []byte {
	pack := func(matrix kernel.Matrix) (b []byte) {
		for _, row := range dense.Rows(matrix) {
			for _, x := range row {
				b = binary.LittleEndian.AppendUint16(b, kernel.ToBFloat16(x))
			}
		}
		return b
	}
	m.Block, m.Structure = pack(m.block), pack(m.structure)
	encoded, _ := json.Marshal(m.stored) // all its numbers are finite
	return encoded
}

var errDamaged = errors.New("the model of the attributes is damaged")

func parseModel(encoded []byte, structureDim, dim int, names pattern.List) (*Model, error) {
	m := &Model{encoded: encoded}
	if json.Unmarshal(encoded, &m.stored) != nil {
		return nil, errDamaged
	}
	rows := m.number()
	isWhole := len(m.Block) == 2*rows*dim && len(m.Structure) == 2*rows*structureDim && len(m.Rarities) == len(m.Terms)
	if !isWhole || !(m.Length > 0) {
		return nil, errDamaged
	}
	unpack := func(b []byte, cols int) kernel.Matrix {
		matrix := kernel.NewMatrix(rows, cols)
		for i := range rows * cols {
			matrix.Row(i / cols)[i%cols] = kernel.FromBFloat16(binary.LittleEndian.Uint16(b[2*i:]))
		}
		return matrix
	}
	m.names, m.block, m.structure = names, unpack(m.Block, dim), unpack(m.Structure, structureDim)
	m.Block, m.Structure = nil, nil
	if size := dense.Norm(m.block.Data) + dense.Norm(m.structure.Data); !(size < 1e9) {
		return nil, errDamaged
	}
	return m, nil
}
