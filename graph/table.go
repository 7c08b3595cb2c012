package graph

import "slices"

// pairTable holds records about some pairs, by chunk and by the pair's holder, sorted by the other end. Like a page, a
// chunk of them never changes. The table and its chunks are nil until they hold something.
type pairTable[T pairRecord[T]] []*[chunkNodes][]T

type pairRecord[T any] interface {
	other() Node
	withOther(Node) T
}

func (t pairTable[T]) chunk(holder Node) *[chunkNodes][]T {
	if i := int(holder / chunkNodes); i < len(t) {
		return t[i]
	}
	return nil
}

func (t pairTable[T]) of(holder Node) []T {
	if c := t.chunk(holder); c != nil {
		return c[holder%chunkNodes]
	}
	return nil
}

// forWriting returns a table of that many nodes whose chunks may be replaced.
func (t pairTable[T]) forWriting(nodes int) pairTable[T] {
	next := make(pairTable[T], nodes/chunkNodes+1)
	copy(next, t)
	return next
}

// put sets a holder's records in a table that was made from old. Each chunk may have a goroutine of its own.
func (t pairTable[T]) put(old pairTable[T], holder Node, records []T) {
	if len(records) == 0 && len(t.of(holder)) == 0 {
		return
	}
	c := &t[holder/chunkNodes]
	if *c == nil {
		*c = new([chunkNodes][]T)
	} else if *c == old.chunk(holder) {
		*c = new(**c)
	}
	(*c)[holder%chunkNodes] = records
}

func (t pairTable[T]) renumbered(renumbered Renumbering, nodes int) pairTable[T] {
	if t == nil {
		return nil
	}
	next := pairTable[T](nil).forWriting(nodes)
	for old, holder := range renumbered {
		records := slices.Clone(t.of(Node(old)))
		for i, r := range records {
			records[i] = r.withOther(renumbered[r.other()])
		}
		if len(records) > 0 {
			next.put(nil, holder, records)
		}
	}
	return next
}

// cut splits a holder's records into those before, at and after one other end.
func cut[T pairRecord[T]](records []T, other Node) (before, at, after []T) {
	from, _ := slices.BinarySearchFunc(records, other, func(r T, other Node) int { return int(r.other() - other) })
	to := from
	for to < len(records) && records[to].other() == other {
		to++
	}
	return records[:from], records[from:to], records[to:]
}
