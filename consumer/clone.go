package consumer

import "slices"

// Slab holds the bytes of records that outlast the call that they were passed to. The zero Slab is ready.
type Slab struct{ free []byte }

// Clone returns a copy of a record whose bytes never change.
func (s *Slab) Clone(r *Record) Record {
	const slabBytes = 64 << 10
	if size := len(r.Key) + len(r.Value) + len(r.headers); size >= cap(s.free) {
		s.free = make([]byte, 0, max(size+1, slabBytes))
	}
	clone := *r
	clone.Key, clone.Value, clone.headers = s.keep(r.Key), s.keep(r.Value), s.keep(r.headers)
	return clone
}

// keep leaves nil as it is, since a null value is not an empty one.
func (s *Slab) keep(b []byte) []byte {
	if b == nil {
		return nil
	}
	s.free = append(s.free, b...)
	kept := slices.Clip(s.free)
	s.free = s.free[len(kept):]
	return kept
}
