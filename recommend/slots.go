package recommend

// blockSlots lists lie in one allocation.
const blockSlots = 1024

// slots hold the lists. A slice for each would give the collector millions of pointers to follow, and the garbage that
// it allows grows with those.
type slots struct {
	length int // of a slot
	blocks [][]item
	last   int32 // slots count from 1
	free   []int32
}

// slot is the place of one list. The zero value has an empty one.
type slot struct{ number, items int32 }

// get returns a list, which may be changed in place.
func (s *slots) get(at slot) []item {
	if at.number == 0 {
		return nil
	}
	i := int(at.number - 1)
	return s.blocks[i/blockSlots][i%blockSlots*s.length:][:at.items]
}

// set copies as many of the items as fit.
func (s *slots) set(at *slot, items []item) {
	if at.number == 0 {
		at.number = s.take()
	}
	at.items = int32(min(len(items), s.length))
	copy(s.get(*at), items)
}

func (s *slots) take() int32 {
	if n := len(s.free) - 1; n >= 0 {
		number := s.free[n]
		s.free = s.free[:n]
		return number
	}
	if s.last%blockSlots == 0 {
		s.blocks = append(s.blocks, make([]item, blockSlots*s.length))
	}
	s.last++
	return s.last
}

func (s *slots) release(at *slot) {
	if at.number != 0 {
		s.free = append(s.free, at.number)
	}
	*at = slot{}
}
