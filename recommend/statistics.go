package recommend

import (
	"math"
	"slices"

	"example.com/treeline/graph"
	"example.com/treeline/internal/compute/pool"
)

// clock turns times into ages. An edge's age is the share of all edges that are newer, so it means the same on a
// slow stream and a fast one, and for a file that was stamped as it was sent.
type clock []int64 // a sorted sample of the edges' times

const clockSamples = 2048

func newClock(v *graph.View) clock {
	arcs := 0
	for node := range graph.Node(v.Len()) {
		arcs += len(v.Arcs(graph.Out, node).Heads)
	}
	var times clock
	stride, next := max(1, arcs/(8*clockSamples)), 0
	for node := range graph.Node(v.Len()) {
		list := v.Arcs(graph.Out, node)
		for ; next < len(list.Heads); next += stride {
			times = append(times, list.Time(next))
		}
		next -= len(list.Heads)
	}
	slices.Sort(times)
	if len(times) <= clockSamples {
		return times
	}
	sample := make(clock, clockSamples)
	for i := range sample {
		sample[i] = times[(i+1)*len(times)/clockSamples-1]
	}
	return sample
}

// age is how old the edges of one time are. Where many share a time, as those of one batch do, it is a range.
type age struct {
	least, mean float32 // between 0 and 1
	// decays are an edge's weights in a node's recent degrees, averaged over the range.
	decays [len(horizons)]float32
}

// horizons are the ages at which an edge counts for 1/e of a new one in each of a node's recent degrees.
var horizons = [...]float64{0.005, 0.025, 0.12}

// returnAge after its first edge, a source counts as having come back.
const returnAge = 0.02

// decayed holds exp(−age/horizon), for ages in steps of 1/clockSamples.
var decayed = func() (table [clockSamples + 2][len(horizons)]float32) {
	for step := range table {
		for i, horizon := range horizons {
			table[step][i] = float32(math.Exp(-min(30, float64(step)/clockSamples/horizon)))
		}
	}
	return table
}()

func (c clock) age(time int64) (a age) {
	older, tied := slices.BinarySearch(c, time)
	notNewer := older
	if tied {
		notNewer++
		if notNewer < len(c) && c[notNewer] == time {
			notNewer, _ = slices.BinarySearch(c, time+1)
		}
	}
	from := (len(c) - notNewer) * clockSamples / max(1, len(c))
	to := max(from+1, (len(c)-older)*clockSamples/max(1, len(c)))
	a.least, a.mean = float32(from)/clockSamples, float32(from+to)/(2*clockSamples)
	for i, horizon := range horizons {
		a.decays[i] = (decayed[from][i] - decayed[to][i]) * float32(horizon*clockSamples) / float32(to-from)
	}
	return a
}

// activity sums up the edges into one node.
type activity struct {
	degree        float32
	recent        [len(horizons)]float32
	ages, squares float32
	// returning is the last of recent, among sources that were there well before. They want what is new, not what is best known.
	returning float32
}

func (a *activity) add(edges float32, of *age) {
	a.degree += edges
	for i, decay := range of.decays {
		a.recent[i] += edges * decay
	}
	a.ages += edges * of.mean
	a.squares += edges * of.mean * of.mean
}

// span returns the mean age of the edges, and their standard deviation.
func (a *activity) span() (mean, deviation float32) {
	mean = a.ages / max(1, a.degree)
	return mean, sqrt(max(0, a.squares/max(1, a.degree)-mean*mean))
}

// statistics are what only a pass over all edges can tell, as of one moment. They never change.
type statistics struct {
	taken   bool
	clock   clock
	nodes   []activity
	ranking []graph.Node // all of those, about in order of popularity
	arcs    int
	// proven counts the nodes that several others link to, and provenArcs those links.
	proven, provenArcs int
	successors         successors
}

// popularity counts a node's edges, the recent ones most. On a small graph those are too few to go by.
func (c *statistics) popularity(a *activity) float32 {
	const enoughArcs = 10000
	size := min(1, float32(c.arcs)/enoughArcs)
	return a.degree + size*size*(33*a.recent[1]+10*a.recent[2])
}

func takeStatistics(v *graph.View, workers pool.Pool) *statistics {
	turn := workers.Begin()
	c := &statistics{taken: true, clock: newClock(v), nodes: make([]activity, v.Len())}
	var last int64
	lastAge := c.clock.age(last)
	for node := range graph.Node(v.Len()) {
		list := v.Arcs(graph.Out, node)
		c.arcs += len(list.Heads)
		if node%256 == 0 {
			turn.GiveWay()
		}
		first := int64(math.MaxInt64)
		for i := range list.Heads {
			first = min(first, list.Time(i))
		}
		returned := c.clock.age(first).least - returnAge
		for i, head := range list.Heads {
			if list.Time(i) != last {
				last = list.Time(i)
				lastAge = c.clock.age(last)
			}
			c.nodes[head].add(1, &lastAge)
			if lastAge.mean < returned {
				c.nodes[head].returning += lastAge.decays[len(horizons)-1]
			}
		}
	}
	for _, a := range c.nodes {
		if a.degree > 1 {
			c.proven, c.provenArcs = c.proven+1, c.provenArcs+int(a.degree)
		}
	}
	c.rank()
	return c
}

// rank is a counting sort, to within 1% of popularity.
func (c *statistics) rank() {
	const buckets = 32 << 7
	bucketOf := func(a *activity) uint32 {
		return buckets - 1 - min(buckets-1, (math.Float32bits(1+c.popularity(a))-math.Float32bits(1))>>16)
	}
	var places [buckets + 1]int32
	for i := range c.nodes {
		places[bucketOf(&c.nodes[i])+1]++
	}
	for bucket := range buckets {
		places[bucket+1] += places[bucket]
	}
	c.ranking = make([]graph.Node, len(c.nodes))
	for i := range c.nodes {
		place := &places[bucketOf(&c.nodes[i])]
		c.ranking[*place] = graph.Node(i)
		*place++
	}
}

func (c statistics) renumbered(renumbered graph.Renumbering) *statistics {
	c.ranking = graph.RenumberNodes(c.ranking, renumbered)
	c.nodes, c.successors = graph.RenumberTable(c.nodes, renumbered), c.successors.renumbered(renumbered)
	return &c
}

// degree returns a node's in-degree at the time of the count.
func (c *statistics) degree(node graph.Node) float32 {
	if int(node) < len(c.nodes) {
		return c.nodes[node].degree
	}
	return 0
}

// activity returns that of a node which has this in-degree now. What it has gained since the count is of the given age.
func (c *statistics) activity(node graph.Node, degree int, since *age) (a activity) {
	if int(node) < len(c.nodes) {
		a = c.nodes[node]
	}
	gained := float32(degree) - a.degree
	if gained > 0 {
		a.add(gained, since)
	} else if gained < 0 {
		left := float32(degree) / a.degree
		a.degree, a.ages, a.squares = float32(degree), left*a.ages, left*a.squares
		a.returning *= left
		for i := range a.recent {
			a.recent[i] *= left
		}
	}
	return a
}

func sqrt(x float32) float32 { return float32(math.Sqrt(float64(x))) }
