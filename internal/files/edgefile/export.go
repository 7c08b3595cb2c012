package edgefile

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"example.com/treeline/attribute"
	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// An export is JSON Lines: a header, then edges, tracked nodes and table rows, and a closing line that shows
// the file to be whole. Its names are fixed, whatever the field settings, and its ids have their prefixes.
// Version 2 adds kinds of edge, and the rows of tables whose keys need not be unique.
// Version 3 adds attributes, the deleted nodes, and where each row was written, and allows weights of 0 and below.
const exportVersion = 3

// erasuresPerLine keeps a line short.
const erasuresPerLine = 1024

// Export is where the service stood when its graph was written out.
type Export struct {
	Offsets   map[string]map[int]int64    `json:"offsets"`    // the next offset of each topic's partitions
	EventTime int64                       `json:"event_time"` // Unix milliseconds
	Topics    map[string]codec.TopicState `json:"topics,omitempty"`
	Service   json.RawMessage             `json:"service,omitempty"` // whatever else the service must know again
	Erased    codec.Erased                `json:"-"`                 // known once the file has been read
}

type exportHeader struct {
	Version   int    `json:"treeline_export"`
	Directed  bool   `json:"directed"`
	SrcPrefix string `json:"src_prefix"`
	DstPrefix string `json:"dst_prefix"`
	Export
}

// WriteExport writes what [Open] reads back exactly. The events are inserts, attributes and control events. rows may be nil.
func WriteExport(w io.Writer, cfg *config.Config, export Export, events iter.Seq[event.Event], rows iter.Seq[codec.Row]) error {
	if rows == nil {
		rows = func(func(codec.Row) bool) {}
	}
	out := bufio.NewWriterSize(w, 64<<10) // it keeps the first error for Flush
	header := exportHeader{exportVersion, cfg.Directed, cfg.SrcPrefix, cfg.DstPrefix, export}
	if err := json.NewEncoder(out).Encode(header); err != nil {
		return err
	}
	count := 0
	write := func(line []byte) {
		_, _ = out.Write(append(line, '\n'))
		count++
	}
	erased, _ := export.Erased.AppendBinary(nil)
	for some := range slices.Chunk(erased, erasuresPerLine*codec.ErasureBytes) {
		write(append(base64.StdEncoding.AppendEncode([]byte(`{"op":"erased","nodes":"`), some), `"}`...))
	}
	for e := range events {
		switch e.Op {
		case event.Insert:
			write(appendEdge(append(out.AvailableBuffer(), '{'), e))
		case event.SetNode:
			write(codec.AppendSetNode(out.AvailableBuffer(), e))
		default:
			write(codec.EncodeControl(e.Op, e.Src))
		}
	}
	for row := range rows {
		line := gjson.AppendJSONString(append(out.AvailableBuffer(), `{"op":"row","key":`...), row.Key)
		line = fmt.Appendf(line, `,"changed":%d,"snapshot":%d,"stamp":%d,"lane":%d,`, row.Changed, row.Snapshot, row.Stamp, row.Lane)
		write(appendEdge(line, event.Event{Src: row.Src, Dst: row.Dst, Weight: row.Weight, Time: row.Time, Kind: row.Kind}))
	}
	write(fmt.Appendf(nil, `{"op":"end","lines":%d}`, count))
	return out.Flush()
}

func appendEdge(line []byte, e event.Event) []byte {
	line = gjson.AppendJSONString(append(line, `"src":`...), e.Src)
	line = gjson.AppendJSONString(append(line, `,"dst":`...), e.Dst)
	line = strconv.AppendFloat(append(line, `,"weight":`...), e.Weight, 'g', -1, 64)
	if e.Time != 0 {
		line = strconv.AppendQuote(append(line, `,"ts":`...), event.FormatTime(e.Time))
	}
	if input := e.Kind.Input(); input != "" {
		line = gjson.AppendJSONString(append(line, `,"input":`...), input)
	}
	if action := e.Kind.Action(); action != "" {
		line = gjson.AppendJSONString(append(line, `,"action":`...), action)
	}
	return append(line, '}')
}

func isExport(first string) bool {
	return strings.Contains(first, `"treeline_export"`) && gjson.Get(first, "treeline_export").Exists()
}

func (r *Reader) openExport() error {
	first, _ := r.first.next()
	var header exportHeader
	err := json.Unmarshal([]byte(first), &header)
	switch {
	case header.Version > exportVersion:
		err = fmt.Errorf("the export has format version %d, and this release reads up to %d: upgrade Treeline", header.Version, exportVersion)
	case err != nil:
	case header.Directed != r.settings.Directed && r.settings.DirectedIsSet:
		err = fmt.Errorf("the graph was exported under %sDIRECTED=%t: set the same", config.Prefix, header.Directed)
	case header.SrcPrefix != r.settings.Records.SrcPrefix || header.DstPrefix != r.settings.Records.DstPrefix:
		err = fmt.Errorf("the graph was exported under %[1]sSRC_PREFIX=%[2]q and %[1]sDST_PREFIX=%[3]q: set the same", config.Prefix, header.SrcPrefix, header.DstPrefix)
	}
	if err != nil {
		return r.first.at(r.first.number, err)
	}
	header.EventTime = event.RepairTime(header.EventTime, time.Now().UnixMilli())
	r.export, r.first.declared.undirected, r.first.description = &header.Export, !header.Directed, "an export of Treeline"
	return nil
}

func (r *Reader) readExport(out *batcher) error {
	count, ended := int64(-1), false
	var erased []byte
	var rows []codec.Row
	err := r.first.scan(nil, func(whole *row) error {
		line := whole.fields[0]
		count++
		if ended {
			return errors.New("there is more after the export's closing line")
		}
		if strings.Count(line, "{")+strings.Count(line, "[") > attribute.MaxSetBytes+4*event.MaxIDBytes || !gjson.Valid(line) {
			return fmt.Errorf("malformed JSON: %s", event.Quote(line))
		}
		op, row, err := parseExportLine(line)
		switch {
		case err != nil:
		case op == "end":
			ended = true
			if stated := gjson.Get(line, "lines").Int(); stated != count {
				return fmt.Errorf("the export has %d lines between its first and last, but says %d: correct the number if it was edited", count, stated)
			}
		case op == "erased":
			erased, err = base64.StdEncoding.AppendDecode(erased, []byte(gjson.Get(line, "nodes").Str))
		case op == "row":
			err = event.CheckWeight(row.Weight)
			rows = append(rows, row)
			if r.described != nil && row.Src == "" {
				r.described[strings.Clone(row.Key)] = true
			}
		case op == "set_node":
			id := gjson.Get(line, "node").Str
			set, err := attribute.Parse(gjson.Get(line, "attributes").Raw)
			if r.described != nil {
				r.described[strings.Clone(id)] = true
			}
			return cmp.Or(event.CheckID(id), err, out.add(new(event.Describing(id, set, 0))))
		case op != "":
			events, err := codec.DecodeControl(nil, []byte(line))
			if err != nil {
				return err
			}
			return out.add(&events[0])
		default:
			err = errors.Join(event.CheckID(row.Src), event.CheckID(row.Dst), event.CheckWeight(row.Weight))
			if err == nil {
				return out.add(&event.Event{Src: row.Src, Dst: row.Dst, Weight: row.Weight, Time: row.Time, Kind: row.Kind})
			}
		}
		return err
	})
	if err == nil && !ended {
		return r.first.at(r.first.number, errors.New("the export is cut short: its closing line is missing"))
	}
	r.rows = slices.Values(rows)
	return cmp.Or(err, r.export.Erased.UnmarshalBinary(erased))
}

// parseExportLine reads an edge as a row with no key.
func parseExportLine(line string) (op string, row codec.Row, err error) {
	var input, action string
	row.Weight = math.NaN() // a missing one must not pass for 0
	gjson.Parse(line).ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "op":
			op = value.Str
		case "key":
			row.Key = value.Str
		case "src":
			row.Src = value.Str
		case "dst":
			row.Dst = value.Str
		case "weight":
			if value.Type == gjson.Number {
				row.Weight = value.Num
			}
		case "ts":
			row.Time, err = parseExportTime(value.Str)
		case "input":
			input = value.Str
		case "action":
			action = value.Str
		case "changed":
			row.Changed = value.Int()
		case "stamp":
			row.Stamp = value.Int()
		case "lane":
			row.Lane = uint32(value.Uint())
		case "snapshot":
			row.Snapshot = uint32(value.Uint())
		}
		return err == nil
	})
	row.Kind = event.NewKind(input, action)
	return op, row, err
}

// parseExportTime also reads a year of more than four digits, which version 1 wrote for a timestamp in microseconds.
func parseExportTime(text string) (int64, error) {
	const yearDigits, cycleYears, cycleMillis = 4, 400, 146097 * 24 * 3600 * 1000 // the calendar repeats itself
	var cycles int64
	digits, rest, _ := strings.Cut(text, "-")
	if year, err := strconv.ParseInt(digits, 10, 32); err == nil && len(digits) > yearDigits && rest != "" && year < 2e8 {
		cycles = year/cycleYears - 5
		text = fmt.Sprintf("%d-%s", year-cycles*cycleYears, rest)
	}
	ms, err := codec.ParseTime(text)
	return event.RepairTime(ms+cycles*cycleMillis, time.Now().UnixMilli()), err
}
