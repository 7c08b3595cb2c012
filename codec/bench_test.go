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
