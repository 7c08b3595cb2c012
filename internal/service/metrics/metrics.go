// Package metrics holds the service's Prometheus metrics. docs/monitoring.md describes each.
package metrics

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

const namespace = "treeline"

// Metrics is one service's registry.
type Metrics struct {
	Records, Rejected, DeadLetters, SelfLoops prometheus.Counter
	Ignored, Reordered, PastHorizon, Expired  prometheus.Counter
	Windows, VectorsWritten, LeavesRefactored prometheus.Counter
	ListTests, ListHits, PopularHits          prometheus.Counter
	RankerFits                                prometheus.Counter
	Terms, Repairs                            prometheus.Counter
	Checkpoints, CheckpointFailures           prometheus.Counter
	Erased, Outlived                          prometheus.Counter
	CheckpointBytes, ErasureSince             prometheus.Gauge
	Failures                                  *prometheus.CounterVec   // by part
	SettingDiffers                            *prometheus.GaugeVec     // by setting
	StageSeconds                              *prometheus.HistogramVec // by stage
	Queries                                   *prometheus.CounterVec   // by operation and code
	QuerySeconds                              *prometheus.HistogramVec // by operation
	PublishDelay                              prometheus.Histogram

	registry *prometheus.Registry
}

// Gauges is the service's condition at the moment of a scrape.
type Gauges struct {
	Leader, Ready                            bool
	Lag, Uncommitted                         int64
	Nodes, Edges, Tracked, Unseen, OverLimit int
	Shards, UnusedPatterns                   int
	ListsBacklog, ListsMissing               int
	SweepBacklog, SweepDue                   int
	MemoryEstimate, MemoryLimit              int64
	Landmarks, Entries                       int
	Drift, SpaceFit                          float64
	Version                                  int64
	EventTime, Heartbeat, Checkpoint         time.Time
}

// New registers all metrics, with those of the process and of the Go runtime. read must be quick.
func New(read func() Gauges) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	counter := func(name, help string) prometheus.Counter {
		return factory.NewCounter(prometheus.CounterOpts{Namespace: namespace, Name: name, Help: help})
	}
	for _, g := range gauges {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Namespace: namespace, Name: g.name, Help: g.help}, func() float64 { return g.value(read()) })
	}
	return &Metrics{
		registry:           registry,
		Records:            counter("records_total", "Records read from the input and control topics."),
		Rejected:           counter("rejected_records_total", "Records that this member could not use, replays included."),
		DeadLetters:        counter("dead_letters_total", "Bad records that this member wrote to the dead-letter topic, or logged where there is none."),
		Ignored:            counter("ignored_records_total", "Records that WHERE skips, or whose op is in IGNORE_ACTIONS."),
		PastHorizon:        counter("past_horizon_events_total", "Inserts with no key of their edge that came too late to be put in order."),
		Reordered:          counter("reordered_events_total", "Events that came after a later change in another partition, and were put in their place."),
		Erased:             counter("erased_events_total", "Events that a delete_node covers, although they were read or stamped after it."),
		Outlived:           counter("outlived_erasure_events_total", "Inserts that were read before a delete_node of one of their ends, and are stamped too late for it to cover them."),
		Expired:            counter("expired_on_arrival_total", "Inserts whose time lay EDGE_TTL or more behind the graph's clock."),
		SelfLoops:          counter("self_loops_total", "Events from a node to itself, which are skipped."),
		Windows:            counter("windows_total", "Windows computed."),
		VectorsWritten:     counter("vectors_written_total", "Vectors published or removed."),
		LeavesRefactored:   counter("leaves_refactored_total", "Leaves of the tree that were factored again."),
		ListTests:          counter("list_tests_total", "New edges whose source had a list."),
		ListHits:           counter("list_hits_total", "Those of them whose target was in that list."),
		PopularHits:        counter("popular_hits_total", "Those of them whose target was in the popular list."),
		RankerFits:         counter("ranker_fits_total", "Times that this member fitted the lists' ranker."),
		Terms:              counter("takeovers_total", "Times that this member took over, or refilled a Redis that had lost its data."),
		Repairs:            counter("repaired_keys_total", "Keys found missing in Redis or stale in the output topic."),
		Checkpoints:        counter("checkpoints_total", "Checkpoints written."),
		CheckpointFailures: counter("checkpoint_failures_total", "Checkpoints that could not be written."),
		CheckpointBytes: factory.NewGauge(prometheus.GaugeOpts{
			Namespace: namespace, Name: "checkpoint_bytes", Help: "Size of the last checkpoint written.",
		}),
		ErasureSince: factory.NewGauge(prometheus.GaugeOpts{
			Namespace: namespace, Name: "erasure_pending_timestamp_seconds", Help: "When the oldest erasure began that the checkpoints' store has not completed, or 0.",
		}),
		Failures: factory.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "failures_total", Help: "Failed attempts to reach Kafka or Redis, by the part that tried.",
		}, []string{"part"}),
		SettingDiffers: factory.NewGaugeVec(prometheus.GaugeOpts{
			Namespace: namespace, Name: "setting_differs", Help: "1 for each setting that this member has otherwise than the leader.",
		}, []string{"setting"}),
		StageSeconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "stage_seconds", Help: "Time that each stage took.",
			Buckets: prometheus.ExponentialBuckets(0.0005, 2, 18),
		}, []string{"stage"}),
		Queries: factory.NewCounterVec(prometheus.CounterOpts{
			Namespace: namespace, Name: "queries_total", Help: "Requests to the query API, by operation and HTTP status.",
		}, []string{"operation", "code"}),
		QuerySeconds: factory.NewHistogramVec(prometheus.HistogramOpts{
			Namespace: namespace, Name: "query_seconds", Help: "Time from a request's headers to its answer, with any wait for its offsets.",
			Buckets: prometheus.ExponentialBuckets(0.000125, 2, 17),
		}, []string{"operation"}),
		PublishDelay: factory.NewHistogram(prometheus.HistogramOpts{
			Namespace: namespace, Name: "event_to_publish_seconds", Help: "Time from the timestamp of a window's first record to its meta hash.",
			Buckets: prometheus.ExponentialBuckets(0.01, 2, 16),
		}),
	}
}

// Handler serves the metrics.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{})
}

var gauges = []struct {
	name, help string
	value      func(Gauges) float64
}{
	{"leader", "1 while the member publishes the first shard, and otherwise 0.", func(g Gauges) float64 { return flag(g.Leader) }},
	{"ready", "1 while /readyz succeeds.", func(g Gauges) float64 { return flag(g.Ready) }},
	{"lag_records", "Offsets in the input and control topics that have not been read.", func(g Gauges) float64 { return float64(g.Lag) }},
	{"uncommitted_records", "Offsets that cannot be read until an open transaction ends.", func(g Gauges) float64 { return float64(g.Uncommitted) }},
	{"nodes", "Nodes that have an edge.", func(g Gauges) float64 { return float64(g.Nodes) }},
	{"edges", "Edges of the graph.", func(g Gauges) float64 { return float64(g.Edges) }},
	{"tracked_nodes", "Nodes that are tracked.", func(g Gauges) float64 { return float64(g.Tracked) }},
	{"unseen_nodes", "Tracked ids that have no edge.", func(g Gauges) float64 { return float64(g.Unseen) }},
	{"over_limit_nodes", "Nodes that MAX_TRACKED keeps out.", func(g Gauges) float64 { return float64(g.OverLimit) }},
	{"proximity_entries", "Entries of the landmarks' push state.", func(g Gauges) float64 { return float64(g.Entries) }},
	{"landmarks", "Tracked nodes that keep push state.", func(g Gauges) float64 { return float64(g.Landmarks) }},
	{"sweep_backlog_nodes", "Nodes whose vectors are stale, and wait for the sweep.", func(g Gauges) float64 { return float64(g.SweepBacklog) }},
	{"sweep_due_nodes", "Those of them that the sweep should have renewed by now.", func(g Gauges) float64 { return float64(g.SweepDue) }},
	{"lists_backlog", "Recommendation lists that wait to be computed.", func(g Gauges) float64 { return float64(g.ListsBacklog) }},
	{"lists_missing", "Nodes of this member's shards that have no list yet.", func(g Gauges) float64 { return float64(g.ListsMissing) }},
	{"space_fit", "The median cosine between the vectors and the space's references, at the last basis.", func(g Gauges) float64 { return g.SpaceFit }},
	{"unused_patterns", "Patterns of TRACK_MATCH and RECOMMEND_MATCH that fit no node.", func(g Gauges) float64 { return float64(g.UnusedPatterns) }},
	{"memory_estimate_bytes", "About the most memory that the present graph takes.", func(g Gauges) float64 { return float64(g.MemoryEstimate) }},
	{"memory_limit_bytes", "The container's limit, or else the machine's memory.", func(g Gauges) float64 { return float64(g.MemoryLimit) }},
	{"shards", "Shards that the group has given this member.", func(g Gauges) float64 { return float64(g.Shards) }},
	{"drift", "How far the matrix has moved since the basis was taken, as a share of its norm.", func(g Gauges) float64 { return g.Drift }},
	{"version", "The version in the meta hash.", func(g Gauges) float64 { return float64(g.Version) }},
	{"event_timestamp_seconds", "The newest event time in the graph.", func(g Gauges) float64 { return seconds(g.EventTime) }},
	{"heartbeat_timestamp_seconds", "When a leader was last known to write the meta hash.", func(g Gauges) float64 { return seconds(g.Heartbeat) }},
	{"checkpoint_timestamp_seconds", "When the newest checkpoint was last known to be up to date.", func(g Gauges) float64 { return seconds(g.Checkpoint) }},
}

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

func seconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
