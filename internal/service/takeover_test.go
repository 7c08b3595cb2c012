package service_test

import (
	"testing"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

func TestARestartLeavesTheVectorsThatAreRight(t *testing.T) {
	d := newDeployment(t)
	d.Send(testbed.Churn(8, 2000, 20_000)...)
	m := d.start(projecting)
	d.settle(m)
	before := d.Vectors("vec")
	m = d.restart(m, projecting)
	m.await(service.Leader)
	d.settle(m)
	rewritten := 0
	for id, vector := range d.Vectors("vec") {
		if vector.Version != before[id].Version {
			rewritten++
		}
	}
	if rewritten > len(before)/10 {
		t.Errorf("%d of %d vectors were written again", rewritten, len(before))
	}
	d.AwaitTopicEqualsRedis()
}
