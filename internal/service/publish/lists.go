package publish

import (
	"slices"

	"example.com/treeline/internal/service/publish/redisstore"
	"example.com/treeline/pipeline"
	"example.com/treeline/vectors"
)

// listTable holds the lists as they ought to be published, at eight bytes an item.
type listTable struct {
	table
	key   func(id string) string
	lists [][]item
	names index   // of the ids that are in any list
	uses  []int32 // by slot of names
}

type item struct {
	name  int32
	score float32
}

func (t *listTable) set(id string, list []pipeline.Scored, p priority) {
	same := func(old item, next pipeline.Scored) bool {
		return old.score == next.Score && t.names.ids[old.name] == next.ID
	}
	if slot, found := t.find(id); found && slices.EqualFunc(t.lists[slot], list, same) {
		t.mark(slot, 0, p)
		return
	}
	items := make([]item, len(list))
	for i, scored := range list {
		name := t.names.slot(scored.ID)
		t.uses = grown(t.uses, int(name)+1)
		t.uses[name]++
		items[i] = item{name, scored.Score}
	}
	t.replace(t.put(id, p), items)
}

func (t *listTable) delete(id string) { t.replace(t.remove(id), nil) }

func (t *listTable) replace(slot int32, items []item) {
	t.lists = grown(t.lists, int(slot)+1)
	for _, old := range t.lists[slot] {
		t.uses[old.name]--
		if t.uses[old.name] == 0 {
			t.names.release(old.name)
		}
	}
	t.lists[slot] = items
}

// read returns a copy of a present entry.
func (t *listTable) read(slot int32) []vectors.Scored {
	list := make([]vectors.Scored, len(t.lists[slot]))
	for i, item := range t.lists[slot] {
		list[i] = vectors.Scored{ID: t.names.ids[item.name], Score: float64(item.score)}
	}
	return list
}

func (t *listTable) entries() *table { return &t.table }
func (t *listTable) batchSize() int  { return 512 }

func (t *listTable) load(changes []change) {
	for i := range changes {
		if c := &changes[i]; c.present {
			c.list = t.read(c.slot)
		}
	}
}

func (t *listTable) appendCommands(commands []redisstore.Command, c *change) []redisstore.Command {
	return redisstore.AppendSetList(commands, t.key(c.ID), c.list)
}

func (t *listTable) probe(slot int32) (redisstore.Probe, bool) {
	return redisstore.Probe{Key: t.key(t.ids[slot])}, len(t.lists[slot]) > 0
}
