package systemtest

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/treeline/internal/testbed"
	"example.com/treeline/vectors"
)

// payments returns the days from first up to last of a history in which each card mostly pays the merchants of its
// own district. Merchant m is in district m % districts.
func payments(t *testing.T, first, last int) string {
	lines := []string{"card_id,merchant_id,amount,paid_at"}
	for day := first; day < last; day++ {
		random := rand.New(rand.NewPCG(uint64(day), 0))
		for range 200 {
			card, merchant := random.IntN(600), random.IntN(merchants)
			if random.IntN(10) > 0 {
				merchant += card%districts - merchant%districts
			}
			lines = append(lines, fmt.Sprintf("%d,%d,%d.50,%s", card, merchant, 1+random.IntN(40), dayOf(day)))
		}
	}
	return testbed.WriteFile(t, lines...)
}

const districts, merchants = 6, 120

func dayOf(day int) string {
	return time.Date(2026, 3, 1+day, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
}

// The steps are those of docs/payments.md. The model is each district's mean vector.
func TestAModelTrainedOnBackfilledPaymentsWorksOnTheLiveVectors(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	maps.Copy(s.Settings, settings{
		"SRC_FIELD": "card.id", "DST_FIELD": "merchant.id", "WEIGHT_FIELD": "amount", "TIME_FIELD": "paid_at",
		"SRC_PREFIX": "card:", "DST_PREFIX": "merchant:", "DIRECTED": "false", "REPEATS": "sum", "EDGE_TTL": "30d",
		"TRACK_MATCH": "merchant:*", "RECOMMEND_K": "0", "DIM": "16",
	})
	folder, history := t.TempDir(), payments(t, 0, 30)
	saved, features := filepath.Join(folder, "pay.space"), filepath.Join(folder, "features.jsonl")
	output(t, s.command(nil, "embed", history, "--out", filepath.Join(folder, "merchants.npy"), "--space-out", saved))
	s.Settings["SPACE_FILE"] = saved

	rows := []string{"id,ts"}
	for merchant := range merchants / 2 {
		rows = append(rows, fmt.Sprintf("merchant:%d,%s", merchant, dayOf(10+merchant%19)))
	}
	output(t, s.command(nil, "backfill", history, "--at", testbed.WriteFile(t, rows...), "--out", features))
	text, err := os.ReadFile(features)
	testbed.Must(t, err)
	var model [districts][16]float32
	for merchant, line := range strings.Split(strings.TrimSpace(string(text)), "\n") {
		var row struct{ Vector []float32 }
		testbed.Must(t, json.Unmarshal([]byte(line), &row))
		for j, value := range row.Vector {
			model[merchant%districts][j] += value
		}
	}

	output(t, s.command(nil, "send", history))
	s.start(nil)
	s.Await()
	output(t, s.command(nil, "send", payments(t, 30, 45)))
	s.Await()
	live, right := s.Values(), 0
	for merchant := merchants / 2; merchant < merchants; merchant++ {
		vector, best := live[fmt.Sprint("merchant:", merchant)], 0
		for district := range model {
			if vectors.Cosine(vector, model[district][:]) > vectors.Cosine(vector, model[best][:]) {
				best = district
			}
		}
		if best == merchant%districts {
			right++
		}
	}
	if right < 58 {
		t.Errorf("the model places %d of 60 other merchants in their district", right)
	}
}
