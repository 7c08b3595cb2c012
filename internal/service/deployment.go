package service

import (
	"net"
	"os"
	"slices"
	"time"

	"example.com/treeline/internal/service/publish"
	"example.com/treeline/internal/service/shard"
)

// Deployment is what all members publish. Each reports with its shards' progress in Redis, once a second.
type Deployment struct {
	Shards []ShardStatus // by index
	// Figures are the sums over the members that hold a shard, with the worst of their fits.
	publish.Figures
}

// ShardStatus is what a shard last reported. It is zero for one that has not yet.
type ShardStatus struct {
	Member    string // that wrote the report
	Own       bool   // the group has given the shard to this member
	Vectors   int
	Heartbeat time.Time
}

// memberName has the page's port, which tells apart the members of one machine.
func memberName(page net.Addr) string {
	machine, _ := os.Hostname()
	_, port, _ := net.SplitHostPort(page.String())
	return net.JoinHostPort(machine, port)
}

func (m *monitor) sawShards(shards []publish.Progress) { m.update(func() { m.shards = shards }) }

// holder is this member's report.
func (m *monitor) holder(own shard.Shard) publish.Holder {
	m.mu.Lock()
	defer m.mu.Unlock()
	holder := publish.Holder{Member: m.member}
	if slices.Index(m.status.Shards, own) == 0 {
		holder.Figures = new(m.figures())
	}
	return holder
}

func (m *monitor) figures() publish.Figures {
	stats, lists := &m.status.Stats, &m.status.Lists
	return publish.Figures{
		SpaceFit: stats.SpaceFit, SweepBacklog: stats.SweepBacklog, SweepDue: stats.SweepDue,
		ListsBacklog: lists.Backlog, ListsMissing: lists.Missing, Tested: lists.Tested, Hits: lists.Hits, PopularHits: lists.PopularHits,
	}
}

// deployment takes the member's own figures as they are now, and the others' as they were reported.
func (m *monitor) deployment() (d Deployment) {
	if len(m.status.Shards) > 0 {
		d.Figures = m.figures()
	}
	for index, progress := range m.shards {
		own := slices.Contains(m.status.Shards, shard.Shard{Index: index, Count: len(m.shards)})
		holder := progress.Holder
		d.Shards = append(d.Shards, ShardStatus{Member: holder.Member, Own: own, Vectors: progress.Vectors, Heartbeat: progress.UpdatedAt})
		if !own && holder.Figures != nil {
			d.add(holder.Figures)
		}
	}
	return d
}

func (d *Deployment) add(other *publish.Figures) {
	if d.SpaceFit == 0 || other.SpaceFit != 0 && other.SpaceFit < d.SpaceFit { // 0 is a member with no basis yet
		d.SpaceFit = other.SpaceFit
	}
	d.SweepBacklog += other.SweepBacklog
	d.SweepDue += other.SweepDue
	d.ListsBacklog += other.ListsBacklog
	d.ListsMissing += other.ListsMissing
	d.Tested += other.Tested
	d.Hits += other.Hits
	d.PopularHits += other.PopularHits
}
