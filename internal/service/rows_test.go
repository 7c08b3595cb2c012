package service_test

import (
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/internal/testbed"
)

func TestAStreamOfRowsGoesOnFromAFolder(t *testing.T) {
	d := newDeployment(t)
	own := settings{
		"BOOTSTRAP_FILE": filepath.Dir(testbed.WriteFile(t, "id,src,dst", "1,ann,bob", "2,bob,cy")),
		"ROW_KEY":        "id", "OP_FIELD": "=headers.?op", "WHERE": "!has(value.beat)", "WEIGHT_FIELD": "amount",
	}
	m := d.start(own)
	m.awaitMetric("treeline_edges 2")
	d.sendRaw(`{"beat":1}`, `{"id":1,"src":"ann","dst":"dee"}`, `{"id":3,"src":"cy","dst":"dee"}`)
	m.awaitMetric("treeline_records_total 3")
	m.awaitMetric("treeline_ignored_records_total 1")
	m.awaitMetric("treeline_edges 3")
	holds(t, m.log.String(), "unset TREELINE_WEIGHT_FIELD")

	m = d.restart(m, own)
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Value: []byte(`{"id":2}`), Headers: []kgo.RecordHeader{{Key: "op", Value: []byte("delete")}}})
	m.awaitMetric("treeline_edges 2")
}
