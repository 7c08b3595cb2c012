package config

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

var s3URL = regexp.MustCompile(`^s3://[\w.-]+(/[^?#]*)?(\?use_path_style=false)?$`)

// problems keeps the first cause for each variable, so that a value that did not parse is not also out of range.
type problems struct {
	config *Config
	causes map[string]string
}

func (p *problems) add(name, cause string) {
	if p.causes[name] == "" {
		p.causes[name] = cause
	}
}

func (p *problems) need(ok bool, name, cause string) {
	if !ok {
		p.add(name, cause)
	}
}

func (p *problems) report() error {
	if len(p.causes) == 0 {
		return nil
	}
	var all Error
	for _, v := range variablesWith(p.config.Inputs) {
		cause, shown := p.causes[v.Name], Prefix+v.Name
		if cause == "" {
			continue
		}
		// An @ may follow a password that was typed into an address.
		if given := p.config.given[v.Name]; given != "" && !v.Secret && !strings.Contains(given, "@") {
			shown += fmt.Sprintf("=%q", given)
		}
		all.Problems = append(all.Problems, shown+": "+cause)
	}
	return &all
}

func (c *Config) validate(p *problems) {
	c.validateKafka(p)
	c.validateRedis(p)
	c.validateRegistry(p)
	c.validateAPI(p)
	c.Records.validate(p, "")
	p.need(c.EdgeTTL == 0 || c.EdgeTTL >= time.Millisecond, "EDGE_TTL", "must be at least 1ms")

	const positive = "must be at least 1"
	p.need(c.MaxTracked >= 1, "MAX_TRACKED", positive)
	p.need(c.Dim >= 1 && c.Dim <= mostDim, "DIM", "must be from 1 to 1024")
	if p.causes["DIM"] == "" {
		p.need(c.LocalDim >= 0 && c.LocalDim < c.Dim, "LOCAL_DIM", "must be at least 0 and below "+Prefix+"DIM")
		p.need(c.AttributeDim >= 0 && (c.AttributeDim < c.Dim-c.LocalDim || p.causes["LOCAL_DIM"] != ""), "ATTRIBUTE_DIM",
			"must be at least 0, and with "+Prefix+"LOCAL_DIM below "+Prefix+"DIM")
	}
	// A push takes about log(RMax)/log(1-Alpha) rounds, and its float32 residues must be able to hold RMax.
	p.need(c.Alpha >= 0.001 && c.Alpha < 1, "ALPHA", "must be at least 0.001 and below 1")
	p.need(c.RMax >= 1e-12 && c.RMax < 1, "RMAX", "must be at least 1e-12 and below 1")
	p.need(c.LandmarkMemory >= 1e6, "LANDMARK_MEMORY", "must be at least 1MB")
	p.need(c.Leaves >= 1 && c.Leaves <= 4096, "LEAVES", "must be from 1 to 4096")
	p.need(c.Fanout >= 2, "FANOUT", "must be at least 2")
	p.need(c.NRPEpochs >= 0 && c.NRPEpochs <= 100, "NRP_EPOCHS", "must be from 0 to 100")
	p.need(c.Drift >= 0, "DRIFT", "must not be negative")
	p.need(c.Delta > 0 || !c.IsSet("DELTA"), "DELTA", "must be above 0")
	p.need(c.Shards >= 1 && c.Shards <= 256, "SHARDS", "must be from 1 to 256")
	p.need(c.WindowEvents >= 1, "WINDOW_EVENTS", positive)
	p.need(c.WindowTime > 0, "WINDOW_TIME", "must be above 0")
	p.need(c.PublishEpsilon >= 0, "PUBLISH_EPSILON", "must not be negative")
	p.need(c.RecommendK >= 0 && c.RecommendK <= 10000, "RECOMMEND_K", "must be from 0 to 10000")
	p.need(c.Workers >= 1 && c.Workers <= 1024, "WORKERS", "must be from 1 to 1024")
	p.need(c.CheckpointURL == "" || s3URL.MatchString(c.CheckpointURL), "CHECKPOINT_URL", "must be like s3://bucket/path")
	p.need(c.CheckpointInterval > 0, "CHECKPOINT_INTERVAL", "must be above 0")
	p.need(isAddress(c.HTTPAddr), "HTTP_ADDR", "must be host:port or :port")
	p.need(c.MetricsAddr == "" || isAddress(c.MetricsAddr), "METRICS_ADDR", "must be host:port or :port")
	p.need(c.MetricsAddr != c.HTTPAddr || strings.HasSuffix(c.HTTPAddr, ":0"), "METRICS_ADDR", "must differ from "+Prefix+"HTTP_ADDR")
}

const mostDim = 1024

const legalInTopics = "may hold only letters, digits, '.', '_' and '-', and at most 249 of them"

func (c *Config) validateKafka(p *problems) {
	p.need(isTopicName(c.Name), "NAME", legalInTopics)
	p.need(all(c.KafkaBrokers, isAddress), "KAFKA_BROKERS", "must be host:port, or several with commas between them")
	p.need(all(c.KafkaTopics, isTopicName), "KAFKA_TOPICS", "a topic's name "+legalInTopics)
	p.need(c.KafkaSessionTimeout >= 100*time.Millisecond, "KAFKA_SESSION_TIMEOUT", "must be at least 100ms")
	taken := slices.Clone(c.KafkaTopics)
	for _, own := range [][2]string{{"OUTPUT_TOPIC", c.OutputTopic}, {"CONTROL_TOPIC", c.ControlTopic}, {"DEAD_LETTER_TOPIC", c.DeadLetterTopic}} {
		name, topic := own[0], own[1]
		if topic != "" && isTopicName(c.Name) {
			p.need(isTopicName(topic), name, legalInTopics)
			p.need(!slices.Contains(taken, topic), name, "must differ from the input topics and from Treeline's other topics")
			taken = append(taken, topic)
		}
	}

	p.need(c.KafkaTLS || c.KafkaTLSCAFile+c.KafkaTLSCertFile+c.KafkaTLSKeyFile == "", "KAFKA_TLS", "is off, but a Kafka TLS file is set")
	p.together("KAFKA_TLS_CERT_FILE", "KAFKA_TLS_KEY_FILE")
	c.validateSASL(p)
}

func (c *Config) validateRedis(p *problems) {
	// The parser's own message would quote the URL, password and all.
	u, err := url.Parse(c.RedisURL.Reveal())
	valid := err == nil && slices.Contains([]string{"redis", "rediss", "unix"}, u.Scheme) && u.Opaque == "" &&
		!strings.Contains(u.Path+u.RawQuery, "@") && u.Fragment == ""
	p.need(valid, "REDIS_URL", "must be like redis://user:password@host:6379/0, or rediss:// for TLS, with signs in the password percent-encoded")
	p.need(!valid || u.Scheme == "rediss" || c.RedisTLSCAFile+c.RedisTLSCertFile == "", "REDIS_URL", "must start with rediss://, because a Redis TLS file is set")
	p.together("REDIS_TLS_CERT_FILE", "REDIS_TLS_KEY_FILE")
	p.need(!c.RedisCluster || c.RedisSentinelMaster == "", "REDIS_CLUSTER", "cannot be used with "+Prefix+"REDIS_SENTINEL_MASTER")
	p.need(all(c.RedisSentinelAddrs, isAddress), "REDIS_SENTINEL_ADDRS", "must be host:port, or several with commas between them")
	p.need(c.RedisSentinelMaster != "" || len(c.RedisSentinelAddrs) == 0, "REDIS_SENTINEL_MASTER", "is needed with "+Prefix+"REDIS_SENTINEL_ADDRS")
}

// together demands all of the variables or none.
func (p *problems) together(names ...string) {
	if i := slices.IndexFunc(names, p.config.IsSet); i >= 0 {
		for _, name := range names {
			p.need(p.config.IsSet(name), name, "is needed with "+Prefix+names[i])
		}
	}
}

func all(items []string, ok func(string) bool) bool {
	return !slices.ContainsFunc(items, func(item string) bool { return !ok(item) })
}

func isAddress(text string) bool {
	host, port, err := net.SplitHostPort(text)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil && !strings.ContainsAny(host, "/ @")
}

func isTopicName(name string) bool {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	return strings.Trim(name, legal) == "" && strings.Trim(name, ".") != "" && len(name) <= 249
}
