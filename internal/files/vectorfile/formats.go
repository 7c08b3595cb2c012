package vectorfile

import (
	"encoding/binary"
	"fmt"
	"math"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"example.com/treeline/internal/floattext"
)

type format struct {
	header        func(count, dim int) []byte
	row           func(out []byte, r record) []byte
	json, parquet bool
	idsApart      bool
	refuses       func(rune) bool // in an id
	refusal       string
}

func withoutGzip(path string) string {
	if ext := filepath.Ext(path); strings.EqualFold(ext, ".gz") {
		return strings.TrimSuffix(path, ext)
	}
	return path
}

func formatOf(path string) format {
	switch strings.ToLower(filepath.Ext(withoutGzip(path))) {
	case ".npy":
		return format{
			header: npyHeader, row: npyRow, idsApart: true, refuses: isLineBreak,
			refusal: "holds a line break, which the list of ids beside a .npy file cannot: write to a .jsonl file",
		}
	case ".jsonl", ".ndjson":
		return format{row: jsonRow, json: true}
	case ".parquet":
		return format{parquet: true}
	}
	return format{
		header: func(count, dim int) []byte { return fmt.Appendf(nil, "%d %d\n", count, dim) }, row: textRow,
		refuses: func(r rune) bool { return unicode.IsSpace(r) || isLineBreak(r) || r == 0x1f },
		refusal: "holds white space, which word2vec text cannot: write to a .jsonl file",
	}
}

// isLineBreak knows all that Python's splitlines does, since that is how the ids will be read.
func isLineBreak(r rune) bool {
	return r >= '\n' && r <= '\r' || r >= 0x1c && r <= 0x1e || r == 0x85 || r == 0x2028 || r == 0x2029
}

func textRow(out []byte, r record) []byte {
	return append(floattext.Append(append(out, r.id...), r.vector, ' '), '\n')
}

func jsonRow(out []byte, r record) []byte {
	out = append(gjson.AppendJSONString(append(out, `{"id":`...), r.id), `,"vector":`...)
	return append(floattext.AppendJSON(out, r.vector), "}\n"...)
}

// npyHeader is that of format version 1.0, padded so that the data starts at a multiple of 64 bytes.
func npyHeader(count, dim int) []byte {
	const magic, size = "\x93NUMPY\x01\x00", 128
	const length = size - len(magic) - 2
	shape := fmt.Sprintf("{'descr': '<f4', 'fortran_order': False, 'shape': (%d, %d), }", count, dim)
	return fmt.Appendf(binary.LittleEndian.AppendUint16([]byte(magic), uint16(length)), "%-*s\n", length-1, shape)
}

func npyRow(out []byte, r record) []byte {
	for _, v := range r.vector {
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(v))
	}
	return out
}
