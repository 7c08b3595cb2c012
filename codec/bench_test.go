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
		{"all fields", "", `{"src":%d,"dst":%d,"op":"insert","weight":2.5,"ts":"2026-03-01T12:00:00Z"}`},
		{"debezium", `{"id":%d}`, `{"before":null,"after":{"id":1,"src":%d,"dst":%d},"source":{"ts_ms":1772366400000},"op":"c"}`},
	} {
		b.Run(form.name, func(b *testing.B) {
			records := make([]Record, 1<<12)
			for i := range records {
				records[i].Value = fmt.Appendf(nil, form.value, 100000+i, 300000-i)
				if form.key != "" {
					records[i].Key = fmt.Appendf(nil, form.key, i)
				}
			}
			decoder := NewDecoder(OptionsOf(config.Default()))
			var events []event.Event
			var err error
			b.ReportAllocs()
			for i := 0; b.Loop(); i++ {
				if events, err = decoder.Decode(events[:0], records[i%len(records)]); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
