package service_test

import (
	"testing"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func TestARestartDuringTheFirstListsIsNotReadyWithoutThem(t *testing.T) {
	const nodes = 20_000
	d := newDeployment(t)
	d.Settings["METHOD"], d.Settings["DIM"] = "nrp", "4"
	d.Send(path(0, nodes)...)
	m := d.start(nil)
	m.awaitUnready("no list")
	m.stop()
	for _, id := range d.IDs("rec") {
		testbed.Must(t, d.Redis.Del(t.Context(), d.Key("rec:"+id)).Err())
	}
	m = d.start(settings{"STATE_DIR": m.state})
	m.await(service.Leader)
	if lists := len(d.IDs("rec")); lists < nodes/2 {
		t.Errorf("the member is ready with %d lists of %d", lists, nodes)
	}
}
