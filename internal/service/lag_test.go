package service_test

import (
	"net/http"
	"testing"

	"example.com/treeline/internal/testbed"
)

// A registry that is away holds the stream up as a long window does, and for as long as the test likes.
func TestTheLagGrowsWhileTheMemberReadsNothing(t *testing.T) {
	d, registry := newDeployment(t), testbed.NewRegistry(t)
	m := d.start(settings{"SCHEMA_REGISTRY_URL": registry.URL})
	d.Await()
	registry.FailWith(http.StatusServiceUnavailable, "")
	d.SendEncoded(registry.Encoder(t, "avro"), edge("a", "b"))
	m.awaitUnready("SCHEMA_REGISTRY_URL")
	d.Send(path(0, 500)...)
	m.awaitMetric("treeline_lag_records 501")
	registry.FailWith(0, "")
	d.expectEdges(501)
	m.awaitMetric("treeline_lag_records 0")
}
