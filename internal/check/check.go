// Package check is `treeline check`: it tries a deployment's settings against its servers, and changes nothing.
package check

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/kafkaclient"
)

// stepTimeout bounds each step that only asks a server.
const stepTimeout = 20 * time.Second

// checker holds the clients, and the report so far.
type checker struct {
	cfg   *config.Config
	kafka *kafkaclient.Client
	redis redis.UniversalClient
	report
}

// Run writes a line for each finding as it is made, and returns the number of failures.
// Its error is a fault in the settings or in the files that they name.
func Run(ctx context.Context, cfg *config.Config, out io.Writer) (failures int, err error) {
	c := &checker{cfg: cfg, report: report{out: out}}
	c.kafka, err = connect.NewKafka(cfg)
	if err != nil {
		return 0, err
	}
	defer c.kafka.Close()
	c.redis, err = connect.NewRedis(cfg)
	if err != nil {
		return 0, err
	}
	defer c.redis.Close()

	var readable map[string]kafkaclient.Topic
	if c.checkBrokers(ctx) {
		readable = c.checkInputTopics(ctx)
		c.checkOwnTopics(ctx)
		c.checkGroup(ctx)
	}
	redisAnswers := c.checkRedis(ctx)
	var storeAnswers bool
	if cfg.CheckpointURL == "" {
		storeAnswers = c.checkStateFolder()
	} else {
		storeAnswers = c.checkBucket(ctx)
	}
	c.checkSchemaRegistry(ctx)
	for _, name := range cfg.KafkaTopics {
		if topic, ok := readable[name]; ok {
			c.checkNewestRecords(ctx, name, topic)
		}
	}
	if redisAnswers && storeAnswers && len(readable) == len(cfg.KafkaTopics) {
		c.checkStart(ctx)
	} else {
		c.line("skip", "start", "the search for a gap and the estimate of memory need Redis, the checkpoints and every input topic")
	}
	return c.failures, nil
}

func (c *checker) checkSchemaRegistry(ctx context.Context) {
	if len(c.cfg.SchemaRegistryURLs()) == 0 {
		return
	}
	registry, err := connect.NewSchemaRegistry(ctx, c.cfg)
	if err == nil {
		err = registry.Ping()
	}
	if err != nil {
		c.fail("schema registry", "%v", err)
		return
	}
	c.ok("schema registry", "it answers")
}

// report prints findings. A warning is something that works, but may not be what the user wants.
type report struct {
	out      io.Writer
	failures int
}

func (r *report) line(verdict, subject, text string) {
	_, _ = fmt.Fprintf(r.out, "%-4s  %s: %s\n", verdict, subject, strings.ReplaceAll(text, "\n", "\n      "))
}

func (r *report) ok(subject, format string, args ...any) {
	r.line("ok", subject, fmt.Sprintf(format, args...))
}

func (r *report) warn(subject, format string, args ...any) {
	r.line("warn", subject, fmt.Sprintf(format, args...))
}

func (r *report) fail(subject, format string, args ...any) {
	r.failures++
	r.line("FAIL", subject, fmt.Sprintf(format, args...))
}

// unreachable adds a remedy to the error of a server that has not answered at all.
func unreachable(err error, variable string) error {
	var network net.Error
	if !errors.As(err, &network) || connect.Unauthenticated(err) || connect.Refused(err) {
		return err
	}
	return fmt.Errorf("%w\nCheck %s%s, and that the server can be reached from here", err, config.Prefix, variable)
}
