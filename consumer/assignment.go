package consumer

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/segmentio/kafka-go"
)

// Assignment is what one generation of the group gives a member.
type Assignment struct {
	Member string // its id in the group
	// Count is the number of shards, as the leader asked, and Shards are this member's, in order. The leader always
	// has shard 0. Both are zero for a member that stands by.
	Count  int
	Shards []int
}

// Fitness is what a member says of itself at a rebalance.
type Fitness struct {
	Warm   bool // it could publish at once
	CutOff bool // it cannot reach where it would publish
}

// candidacy is a member's user data in the group. Members of every release read it, so fields may only be added.
type candidacy struct {
	Warm    bool   `json:"warm"` // and not cut off
	CutOff  bool   `json:"cut_off,omitempty"`
	Led     int32  `json:"led"` // the generation that it led when it last heard, or 0: a leader back from a pause has an old one
	Count   int    `json:"count,omitempty"`
	Held    []int  `json:"held,omitempty"`
	Profile string `json:"profile,omitempty"`
	Token   string `json:"token,omitempty"` // the same under every id that the member has had

	id    string
	leads bool
}

// readCandidacy ranks a member below all others if its user data makes no sense.
func readCandidacy(id string, userData []byte) candidacy {
	c := candidacy{id: id}
	if json.Unmarshal(userData, &c) != nil {
		return candidacy{id: id, CutOff: true, Led: -1}
	}
	return c
}

func (c candidacy) rank() int {
	switch {
	case c.CutOff:
		return 0
	case !c.Warm:
		return 1
	default:
		return 2
	}
}

// balancer elects the leader by giving it every partition. It runs on whichever member the coordinator picks, so it
// judges only by what the members declare.
type balancer struct{ declare func() candidacy }

func (balancer) ProtocolName() string { return "treeline-leader" }

func (b balancer) UserData() ([]byte, error) { return json.Marshal(b.declare()) }

func (balancer) AssignGroups(members []kafka.GroupMember, partitions []kafka.Partition) kafka.GroupMemberAssignments {
	leader := slices.MaxFunc(members, func(one, other kafka.GroupMember) int {
		a, b := readCandidacy(one.ID, one.UserData), readCandidacy(other.ID, other.UserData)
		return cmp.Or(cmp.Compare(a.rank(), b.rank()), cmp.Compare(a.Led, b.Led), cmp.Compare(a.id, b.id))
	})
	assignments := kafka.GroupMemberAssignments{}
	for _, member := range members {
		assignments[member.ID] = map[string][]int{}
	}
	for _, partition := range partitions {
		assignments[leader.ID][partition.Topic] = append(assignments[leader.ID][partition.Topic], partition.ID)
	}
	if len(partitions) == 0 {
		// kafka-go passes none while a topic is missing, and that must not leave the group without a leader.
		assignments[leader.ID][leader.Topics[0]] = []int{0}
	}
	return assignments
}

// mayShare reports whether c can take shards from the leader. One that is cold gets none from a warm leader, since
// readers would wait for it, but keeps those that it has begun on.
func (c candidacy) mayShare(leader candidacy) bool {
	return c.Count > 1 && c.Profile == leader.Profile && !c.CutOff && (c.Warm || !leader.Warm || len(c.Held) > 0)
}

// divideShards spreads the leader's count of shards evenly over it and the others, and moves as few as it can.
// Every member works this out for itself from the same candidacies, so a later release must give the same result.
func divideShards(leader candidacy, others []candidacy) map[string][]int {
	count := max(leader.Count, 1)
	others = slices.DeleteFunc(slices.Clone(others), func(c candidacy) bool { return !c.mayShare(leader) })
	slices.SortFunc(others, func(a, b candidacy) int {
		return cmp.Or(cmp.Compare(len(b.Held), len(a.Held)), cmp.Compare(a.id, b.id))
	})
	// The leader has other work too, so it comes last in line for a shard that is left over.
	members := slices.Concat(others[:min(len(others), count-1)], []candidacy{leader})

	shards := map[string][]int{leader.id: {0}}
	taken := make([]bool, count)
	taken[0] = true
	give := func(place int, wanted []int) {
		id, quota := members[place].id, count/len(members)
		if place < count%len(members) {
			quota++
		}
		for _, shard := range wanted {
			if shard >= 0 && shard < count && !taken[shard] && len(shards[id]) < quota {
				taken[shard] = true
				shards[id] = append(shards[id], shard)
			}
		}
		slices.Sort(shards[id])
	}
	for place, member := range members {
		give(place, member.Held)
	}
	all := make([]int, count)
	for shard := range all {
		all[shard] = shard
	}
	for place := range members {
		give(place, all)
	}
	return shards
}
