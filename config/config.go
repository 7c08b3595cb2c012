// Package config holds every setting of Treeline. Each comes from an environment variable that starts
// with [Prefix], and all are parsed and validated once, by [Load].
package config

import (
	"log/slog"
	"time"

	"example.com/treeline/pattern"
)

// Prefix starts the name of every variable.
const Prefix = "TREELINE_"

// Config is the settings of one deployment. In a default, <name> stands for Name.
// A [Secret] may also come from the file that its variable with the suffix _FILE names.
type Config struct {
	Name string `env:"NAME" envDefault:"treeline"`

	KafkaBrokers        []string      `env:"KAFKA_BROKERS" envDefault:"localhost:9092"`
	KafkaTopics         []string      `env:"KAFKA_TOPICS" envDefault:"edges"` // with those of Inputs
	KafkaGroup          string        `env:"KAFKA_GROUP" envDefault:"<name>"`
	KafkaSessionTimeout time.Duration `env:"KAFKA_SESSION_TIMEOUT" envDefault:"10s"`
	// These three are empty where the user turned them off with "none".
	OutputTopic     string `env:"OUTPUT_TOPIC" envDefault:"<name>-embeddings"`
	ControlTopic    string `env:"CONTROL_TOPIC" envDefault:"<name>-control"`
	DeadLetterTopic string `env:"DEAD_LETTER_TOPIC" envDefault:"<name>-dead-letters"`

	KafkaTLS           bool          `env:"KAFKA_TLS" envDefault:"false"` // implied by any of the three files
	KafkaTLSCAFile     string        `env:"KAFKA_TLS_CA_FILE"`
	KafkaTLSCertFile   string        `env:"KAFKA_TLS_CERT_FILE"`
	KafkaTLSKeyFile    string        `env:"KAFKA_TLS_KEY_FILE"`
	KafkaSASLMechanism SASLMechanism `env:"KAFKA_SASL_MECHANISM"`
	KafkaSASLUsername  string        `env:"KAFKA_SASL_USERNAME"`
	KafkaSASLPassword  Secret        `env:"KAFKA_SASL_PASSWORD"`
	KafkaOAuth

	RedisURL    Secret `env:"REDIS_URL" envDefault:"redis://localhost:6379/0"` // for logs, see RedisAddress
	RedisPrefix string `env:"REDIS_PREFIX" envDefault:"<name>"`
	// These two take the place of those in RedisURL.
	RedisUsername string `env:"REDIS_USERNAME"`
	RedisPassword Secret `env:"REDIS_PASSWORD"`
	// The TLS files need a rediss:// URL.
	RedisTLSCAFile   string `env:"REDIS_TLS_CA_FILE"`
	RedisTLSCertFile string `env:"REDIS_TLS_CERT_FILE"`
	RedisTLSKeyFile  string `env:"REDIS_TLS_KEY_FILE"`
	RedisCluster     bool   `env:"REDIS_CLUSTER" envDefault:"false"`
	// With a master's name, the sentinels are RedisSentinelAddrs, or else the host of RedisURL.
	RedisSentinelMaster   string   `env:"REDIS_SENTINEL_MASTER"`
	RedisSentinelAddrs    []string `env:"REDIS_SENTINEL_ADDRS"`
	RedisSentinelUsername string   `env:"REDIS_SENTINEL_USERNAME"`
	RedisSentinelPassword Secret   `env:"REDIS_SENTINEL_PASSWORD"`

	SchemaRegistry

	SubsetFile    string       `env:"SUBSET_FILE"`
	TrackMatch    pattern.List `env:"TRACK_MATCH"`
	MaxTracked    int          `env:"MAX_TRACKED"` // math.MaxInt32 by default
	BootstrapFile string       `env:"BOOTSTRAP_FILE"`
	NodesFile     string       `env:"NODES_FILE"`
	StartFrom     StartFrom    `env:"START_FROM" envDefault:"complete"`

	Directed bool          `env:"DIRECTED" envDefault:"true"`
	Repeats  Repeats       `env:"REPEATS" envDefault:"last"`
	EdgeTTL  time.Duration `env:"EDGE_TTL"` // 0: edges never expire
	// MaxTimeAhead is how far an event's time may lie past the timestamp of its record.
	MaxTimeAhead time.Duration `env:"MAX_TIME_AHEAD" envDefault:"24h"`

	// Records is the layout of the plain input, which is the topics that no further input has.
	Records
	Inputs []Input `env:"-"`

	Method           Method       `env:"METHOD" envDefault:"tree"`
	Dim              int          `env:"DIM" envDefault:"128"`
	LocalDim         int          `env:"LOCAL_DIM"`                    // 5/16 of Dim by default; 0 for a short vector, and under MethodNRP
	AttributeDim     int          `env:"ATTRIBUTE_DIM" envDefault:"0"` // of Dim, which by default is that much longer
	VectorAttributes pattern.List `env:"VECTOR_ATTRIBUTES" envDefault:"*"`
	Alpha            float64      `env:"ALPHA" envDefault:"0.5"` // NRPAlpha by default under MethodNRP
	RMax             float64      `env:"RMAX" envDefault:"1e-4"`
	Leaves           int          `env:"LEAVES" envDefault:"64"`
	Fanout           int          `env:"FANOUT" envDefault:"8"`
	Drift            float64      `env:"DRIFT" envDefault:"0.4"`
	Delta            float64      `env:"DELTA"` // 0: Drift decides
	LandmarkMemory   Bytes        `env:"LANDMARK_MEMORY" envDefault:"512MB"`
	SpaceFile        string       `env:"SPACE_FILE"`
	NRPEpochs        int          `env:"NRP_EPOCHS" envDefault:"0"`

	WindowEvents     int           `env:"WINDOW_EVENTS" envDefault:"10000"`
	WindowTime       time.Duration `env:"WINDOW_TIME" envDefault:"1s"`
	PublishEpsilon   float64       `env:"PUBLISH_EPSILON" envDefault:"0.01"`
	PublishTargets   bool          `env:"PUBLISH_TARGETS" envDefault:"false"`
	VectorSet        bool          `env:"VECTOR_SET" envDefault:"false"`
	RecommendK       int           `env:"RECOMMEND_K" envDefault:"20"`
	RecommendRepeats bool          `env:"RECOMMEND_REPEATS" envDefault:"false"`
	RecommendMatch   pattern.List  `env:"RECOMMEND_MATCH" envDefault:"*"`

	Shards             int           `env:"SHARDS" envDefault:"1"`
	Workers            int           `env:"WORKERS"` // all cores by default
	StateDir           string        `env:"STATE_DIR" envDefault:"./<name>-state"`
	CheckpointURL      string        `env:"CHECKPOINT_URL"` // s3://bucket/path; empty for StateDir
	CheckpointInterval time.Duration `env:"CHECKPOINT_INTERVAL" envDefault:"1m"`
	HTTPAddr           string        `env:"HTTP_ADDR" envDefault:"127.0.0.1:8080"`
	HTTPHosts          []string      `env:"HTTP_HOSTS"` // patterns of further names that the page answers to
	MetricsAddr        string        `env:"METRICS_ADDR"`
	LogLevel           slog.Level    `env:"LOG_LEVEL" envDefault:"info"`
	LogFormat          LogFormat     `env:"LOG_FORMAT" envDefault:"text"`
	Pprof              bool          `env:"PPROF" envDefault:"false"`

	API

	given       map[string]string // the variables that the user set, without the prefix
	secretFiles map[string]string // the path of each secret that came from a file
}

// NRPAlpha is the default of Alpha under [MethodNRP].
const NRPAlpha = 0.15

// IsSet reports whether the user gave a value to the variable, named without [Prefix].
func (c *Config) IsSet(name string) bool { return c.given[name] != "" }
