package recommend

import (
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/treeline/internal/compute/dense"
	"example.com/treeline/internal/compute/pool"
)

func TestSlotsHoldWhatSlicesWould(t *testing.T) {
	const owners, length = 3 * blockSlots, 4
	random := rand.New(rand.NewPCG(1, 2))
	s, places, want := slots{length: length}, make([]slot, owners), make([][]item, owners)
	for range 20 * owners {
		i := random.IntN(owners)
		if random.IntN(4) == 0 {
			s.release(&places[i])
			want[i] = nil
			continue
		}
		items := make([]item, random.IntN(length+3))
		for j := range items {
			items[j] = item{Key: random.Int32(), Score: random.Float32()}
		}
		s.set(&places[i], items)
		want[i] = items[:min(len(items), length)]
	}
	for i, place := range places {
		if got := s.get(place); !slices.Equal(got, want[i]) {
			t.Fatalf("list %d is %v, not %v", i, got, want[i])
		}
	}
	if s.last > owners {
		t.Errorf("%d lists took %d slots", owners, s.last)
	}
}

func TestALongerInheritedListIsCutForItsReadersToo(t *testing.T) {
	before := newRig(true, Options{Length: 8}).load(shop(3000, false))
	old := before.lists.View().Lists(pool.Pool{}, dense.Indexes(before.graph.Len()))
	r := newRig(true, Options{Length: 5}).load(shop(3000, false))
	r.lists.ReportAll(Readers{Inherited: true})
	r.take(old)
	r.take(r.lists.Adopt(old))
	if got, want := r.read["user0"], before.read["user0"][:5]; !slices.Equal(got, want) {
		t.Errorf("readers have %v, not %v", got, want)
	}
}
