package space

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"slices"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/kernel"
)

// docs/formats.md gives the format.
const (
	magic = "TLSPACE\n"
	// Format 2 is that of a space with a local block or attributes. Any other is written in format 1, which release 0.2.0 reads.
	plainFormat, localFormat = 1, 2
	// MaxBytes is the size of the largest space that is read.
	MaxBytes = 1 << 30
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	errDamaged = errors.New("the space is damaged: it was cut short or changed")
)

// header is all of a space but its vectors.
type header struct {
	ID            string          `json:"id"`
	Settings      Settings        `json:"settings"`
	BothWays      bool            `json:"both_ways"`
	References    []string        `json:"references"`
	Edges         []int           `json:"edges"`
	Later         []int           `json:"later,omitempty"`
	Used          int             `json:"used"`
	Origin        *Origin         `json:"origin,omitempty"`
	LocalRotation [][]float32     `json:"local_rotation,omitempty"`
	SavedAt       int64           `json:"saved_at,omitempty"`
	Basis         *basisHeader    `json:"basis,omitempty"`
	Ranker        []byte          `json:"ranker,omitempty"`
	Attributes    json.RawMessage `json:"attributes,omitempty"`
}

type basisHeader struct {
	Revision  int64    `json:"revision"`
	Edges     int      `json:"edges"`
	Time      int64    `json:"time,omitempty"`
	Landmarks []string `json:"landmarks"`
	Vectors   int      `json:"vectors"`
	Sample    Sample   `json:"sample"`
}

func (s Settings) format() uint32 {
	if s.LocalDim > 0 || s.AttributeDim > 0 {
		return localFormat
	}
	return plainFormat
}

// MarshalBinary encodes the space, with 16 bits for each number of a vector.
func (s *Space) MarshalBinary() ([]byte, error) {
	h := header{ID: s.ID, Settings: s.Settings, BothWays: s.BothWays, Used: s.Used, Ranker: s.Ranker, Attributes: s.Attributes}
	h.Origin, h.LocalRotation, h.SavedAt = s.Origin, s.LocalRotation, s.SavedAt
	var vectors [][]float32
	for i, r := range s.References {
		if r.Later {
			h.Later = append(h.Later, i)
		}
		h.References, h.Edges, vectors = append(h.References, r.ID), append(h.Edges, r.Edges), append(vectors, r.Vector)
	}
	if b := s.Basis; b != nil {
		h.Basis = &basisHeader{b.Revision, b.Edges, b.Time, b.Landmarks, len(b.Vectors), b.Sample}
		vectors = append(append(vectors, b.Weights...), b.Vectors...)
	}
	text, err := json.Marshal(h)
	if err != nil {
		return nil, err
	}
	data := append(make([]byte, 0, len(text)+2*s.Settings.GlobalDim()*len(vectors)+32), magic...)
	data = binary.LittleEndian.AppendUint32(data, s.Settings.format())
	data = append(binary.LittleEndian.AppendUint32(data, uint32(len(text))), text...)
	for _, vector := range vectors {
		for _, value := range vector {
			data = binary.LittleEndian.AppendUint16(data, kernel.ToBFloat16(value))
		}
	}
	return binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), nil
}

// ReadFile reads a saved space.
func ReadFile(path string) (*Space, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	// Another kind of file is refused by its first bytes, however large it is.
	data, err := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	if err == nil && string(data) == magic {
		data, err = io.ReadAll(io.MultiReader(bytes.NewReader(data), io.LimitReader(file, MaxBytes)))
	}
	if err != nil {
		return nil, err
	}
	s, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

// Parse decodes what MarshalBinary made.
func Parse(data []byte) (*Space, error) {
	const versionEnd, lengthEnd, sumSize = len(magic) + 4, len(magic) + 8, 4
	switch {
	case !bytes.HasPrefix(data, []byte(magic)):
		return nil, errors.New(`it is not a saved space, as "treeline space" and "treeline embed --space-out" write`)
	case len(data) > MaxBytes:
		return nil, fmt.Errorf("the space is larger than %d MiB", MaxBytes>>20)
	case len(data) < lengthEnd+sumSize:
		return nil, errDamaged
	}
	if version := binary.LittleEndian.Uint32(data[len(magic):]); version != plainFormat && version != localFormat {
		return nil, fmt.Errorf("the space has format version %d, and this release reads %d and %d", version, plainFormat, localFormat)
	}
	body, sum := data[:len(data)-sumSize], data[len(data)-sumSize:]
	textEnd := lengthEnd + int(binary.LittleEndian.Uint32(body[versionEnd:]))
	var h header
	if crc32.Checksum(body, castagnoli) != binary.LittleEndian.Uint32(sum) || textEnd > len(body) || json.Unmarshal(body[lengthEnd:textEnd], &h) != nil {
		return nil, errDamaged
	}
	return h.withVectors(body[textEnd:])
}

func (h *header) withVectors(data []byte) (*Space, error) {
	count, dim := len(h.References), h.Settings.GlobalDim()
	if b := h.Basis; b != nil {
		if b.Vectors < 0 || b.Vectors > len(b.Landmarks) {
			return nil, errDamaged
		}
		count += len(b.Landmarks) + b.Vectors
	}
	sized := dim >= 1 && min(h.Settings.LocalDim, h.Settings.AttributeDim) >= 0 && h.Settings.Dim <= math.MaxUint16
	if !sized || len(data) != 2*dim*count || len(h.Edges) != len(h.References) || !h.Settings.Made(h.ID) {
		return nil, errDamaged
	}
	if h.Origin != nil && !isUnitMatrix(h.Origin.Centroids, 1, mostCentroids, h.Settings.StructureDim()) {
		return nil, errDamaged
	}
	if local := h.Settings.LocalDim; h.LocalRotation != nil && !isUnitMatrix(h.LocalRotation, max(1, local), local, local) {
		return nil, errDamaged
	}
	vectors := make([][]float32, count)
	for i := range vectors {
		vectors[i] = make([]float32, dim)
		for j := range dim {
			vectors[i][j] = kernel.FromBFloat16(binary.LittleEndian.Uint16(data[2*(i*dim+j):]))
		}
		if !dense.IsFinite(vectors[i]) {
			return nil, errDamaged
		}
	}
	s := &Space{ID: h.ID, Settings: h.Settings, BothWays: h.BothWays, Used: h.Used, Ranker: h.Ranker, Attributes: h.Attributes}
	s.Origin, s.LocalRotation, s.SavedAt = h.Origin, h.LocalRotation, h.SavedAt
	for i, id := range h.References {
		s.References = append(s.References, Reference{ID: id, Vector: vectors[i], Edges: h.Edges[i]})
	}
	for _, i := range h.Later {
		if i < 0 || i >= len(s.References) {
			return nil, errDamaged
		}
		s.References[i].Later = true
	}
	if b := h.Basis; b != nil {
		rest := vectors[len(h.References):]
		s.Basis = &Basis{b.Revision, b.Edges, b.Time, b.Landmarks, rest[:len(b.Landmarks)], rest[len(b.Landmarks):], b.Sample}
	}
	return s, nil
}

// isUnitMatrix checks the shape of a matrix, and that its values can be those of unit vectors.
func isUnitMatrix(rows [][]float32, leastRows, mostRows, cols int) bool {
	const most = 1.01
	return len(rows) >= leastRows && len(rows) <= mostRows && !slices.ContainsFunc(rows, func(row []float32) bool {
		return len(row) != cols || slices.Max(row) > most || slices.Min(row) < -most
	})
}
