package intake

import (
	"example.com/treeline/codec"
	"example.com/treeline/consumer"
)

// RecordFor returns a record as a decoder takes it. Any goroutine may call it.
func RecordFor(decoder *codec.Decoder, r *consumer.Record) codec.Record {
	record := codec.Record{Topic: r.Topic, Partition: r.Partition, Key: r.Key, Value: r.Value, Time: r.Time}
	if decoder.NeedsHeaders(r.Topic) {
		record.Headers = map[string]string{}
		for _, header := range r.Headers() {
			record.Headers[header.Key] = string(header.Value)
		}
	}
	return record
}
