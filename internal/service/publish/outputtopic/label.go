package outputtopic

import (
	"context"
	"encoding/json"

	"github.com/segmentio/kafka-go"

	"example.com/treeline/consumer"
	"example.com/treeline/kafkaclient"
)

// labelHeader is on the last record of each batch. Compaction keeps a partition's last vector, and so its label.
const labelHeader = "treeline"

// Label says which graph and space the topic's vectors are of, for when Redis has lost that.
type Label struct {
	Version int64  `json:"version"`
	Space   string `json:"space"`
	Origin  string `json:"origin"` // empty if the records are of release 0.1.0
}

func (l Label) header() kafka.Header {
	value, _ := json.Marshal(l) // it holds only text and an integer
	return kafka.Header{Key: labelHeader, Value: value}
}

// ReadLabel returns the newest label near the ends of a topic's partitions. Its Version is 0 if the topic is missing,
// or holds nothing that a leader wrote.
func ReadLabel(ctx context.Context, client *kafkaclient.Client, name string) (Label, error) {
	topics, err := client.Describe(ctx, name)
	if err != nil || len(topics) == 0 {
		return Label{}, err
	}
	ends, err := consumer.Seek(ctx, client, topics, consumer.Latest)
	if err != nil {
		return Label{}, err
	}
	var labelled, bare Label
	visit := func(r *consumer.Record) {
		var label Label
		if json.Unmarshal(r.Header(labelHeader), &label) == nil && label.Version > labelled.Version {
			labelled = label
		}
		if version, space := Peek(r.Value); version > bare.Version {
			bare = Label{Version: version, Space: space}
		}
	}
	// Compaction may have left the last offsets empty.
	for back, more := int64(2*recordsPerBatch), true; more && labelled.Version+bare.Version == 0; back *= 16 {
		from := map[int]int64{}
		more = false
		for partition, end := range ends[name] {
			from[partition] = max(end-back, 0)
			more = more || end > back
		}
		if _, err := read(ctx, client, name, from, ends[name], visit); err != nil {
			return Label{}, err
		}
	}
	if labelled.Version == 0 || bare.Version > labelled.Version && bare.Space != labelled.Space {
		return bare, nil
	}
	return labelled, nil
}
