package page_test

import (
	"math/rand/v2"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

func saysWhatNRPLacks(t *testing.T, b browser, s *site) {
	s.deploy(t, testbed.Settings{"METHOD": "nrp"})
	s.Send(groves("oak")...)
	m := s.startAlone(t, nil)
	b.visit(s.url + "/?nrp")
	b.until(`text("#vectors") === "24" && text("#sweep-note") === "all are up to date" && text("#landmarks") === "–"`)
	for selector, reason := range map[string]string{"#landmarks-note": "NRP has no", "#stages": "push–not part of NRP", "#tree-empty": "NRP has no"} {
		b.shows(selector, reason)
	}

	m.redis.SetDown(true) // so that the new vectors take as long as those of a large graph
	s.Send(groves("elm", "cedar", "birch", "maple")...)
	b.shows("#vectors-note", "96 tracked nodes have none yet")
	b.until(`text("#vectors") === "24" && !text("#sweep-note").includes("up to date")`)
	m.redis.SetDown(false)
	b.until(`text("#vectors") === "120" && text("#sweep-note") === "all are up to date"`)
	b.open("elm-005")
	b.shows("#similar", "elm-")
}

func warnsOfBadRecordsAndALowFit(t *testing.T, b browser, s *site) {
	edges := groves(species...)
	s.deploy(t, testbed.Settings{"DRIFT": "0.01", "RECOMMEND_K": "0"})
	s.Send(edges...)
	m := s.startAlone(t, nil)
	b.visit(s.url + "/?warnings")
	b.until(`text("#fit") === "1.00"`)
	b.warnsOf("")

	s.Kafka.Produce(&kgo.Record{Topic: "edges", Value: []byte("no event")})
	b.shows("#rate-note", "1 bad record left out")
	b.warnsOf("rate")

	// The groves dissolve a few edges at a time, since a sudden change would start a new space.
	random := rand.New(rand.NewPCG(3, 4))
	anyTree := func() string { return treeID(species[random.IntN(len(species))], random.IntN(groveSize)) }
	var moves []event.Event
	for _, i := range random.Perm(len(edges)) {
		if e := edges[i]; e.Op == event.Insert && m.Status().Stats.SpaceFit >= 0.6 {
			moves = append(moves, event.Event{Op: event.Delete, Src: e.Src, Dst: e.Dst}, event.Event{Src: e.Src, Dst: anyTree()})
		}
		if len(moves) == 64 {
			s.Send(moves...)
			s.Await()
			moves = nil
			testbed.Eventually(t, func() error { return testbed.Unless(m.Status().Stats.Drift < 0.01, "there is no new basis yet") })
		}
	}
	if fit := m.Status().Stats.SpaceFit; fit >= 0.6 {
		t.Fatalf("the fit is still %.2f", fit)
	}
	b.warnsOf("rate,fit")
	b.until(`Number(text("#fit")) < 0.6 && text("#fit-note").includes("retrain")`)
}

func forgetsListsThatAreTurnedOff(t *testing.T, b browser, s *site) {
	s.deploy(t, nil)
	s.Send(groves("oak")...)
	m := s.startAlone(t, nil)
	b.visit(s.url + "/?lists#node=oak-005")
	s.Send(event.Event{Src: "oak-001", Dst: "oak-003"})
	b.shows("#hits", "%")
	b.shows("#recommended", "oak-")

	m.stop()
	s.startAlone(t, testbed.Settings{"RECOMMEND_K": "0"})
	b.until(`text("#hits") === "–" && text("#backlog") === "–" && text("#hits-note") === "lists are turned off"`)
	b.until(`text("#recommended") === "" && text("#recommended-note").startsWith("Lists are turned off")`)
	b.pick("#try [type=submit]")
	b.shows("#recommended", "oak-")
}
