package codec

import (
	"fmt"
	"testing"

	"example.com/treeline/config"
	"example.com/treeline/event"
)

func BenchmarkDecode(b *testing.B) {
	for _, form := range []struct{ name, key, value string }{
		{"ends", "", `{"src":"%d","dst":"%d"}`},
		{"keyed by its ends", `["%d","x"]`, `{"src":"%d","dst":"%d"}`},
		{"all fields", "", `{"src":%d,"dst":%d,"op":"insert","weight":2.5,"ts":"2026-03-01T12:00:00Z"}`},
		{"debezium", `{"id":%d}`, `{"before":null,"after":{"id":1,"src":%d,"dst":%d},"source":{"ts_ms":1772366400000},"op":"c"}`},
	} {
		b.Run(form.name, func(b *testing.B) {
			records := make([]Record, 1<<18)
			for i := range records {
				records[i].Value = fmt.Appendf(nil, form.value, 100000+i, 300000-i)
				records[i].Topic, records[i].Partition = "edges", i%4
				if form.key != "" {
					records[i].Key = fmt.Appendf(nil, form.key, 100000+i)
				}
			}
			decoder := NewDecoder(OptionsOf(config.Default()))
			var events []event.Event
			var err error
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				record := records[i%len(records)]
				record.Time = stampOfTests + int64(i)
				events, err = decoder.Decode(events[:0], record)
				if err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// BenchmarkBacklog takes records as the service does: parsed first, and then put in order.
func BenchmarkBacklog(b *testing.B) {
	for name, pairs := range map[string][]string{"plain": nil, "where": {`WHERE=value.op == "insert" && value.src != "bot"`}} {
		b.Run(name, func(b *testing.B) {
			records := make([]Record, 1<<20)
			for i := range records {
				value := fmt.Appendf(nil, `{"src":"%d","dst":"%d","op":"insert","weight":1}`, i/8, 300000-i%99991)
				records[i] = Record{Topic: "edges", Partition: i % 4, Value: value, Time: stampOfTests + int64(i)}
			}
			decoder := NewDecoder(OptionsOf(settings(b, pairs...)))
			parser := decoder.NewParser()
			var events []event.Event
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				parsed := Parsed{Record: records[i%len(records)]}
				parsed.Time = stampOfTests + int64(i)
				parser.Parse(&parsed)
				if events, _ = decoder.DecodeParsed(events[:0], &parsed); len(events) != 1 {
					b.Fatal(events)
				}
			}
		})
	}
}
