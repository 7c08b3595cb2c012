package connect

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"example.com/treeline/config"
	"example.com/treeline/kafkaclient"
)

// Unauthenticated reports that a server and this client did not accept each other's credentials or certificates.
// A connection that is cut during SASL looks the same, so it is final only for a client that never got through.
func Unauthenticated(err error) bool {
	var alert *net.OpError
	return err != nil && (redis.IsAuthError(err) || strings.Contains(err.Error(), "WRONGPASS") ||
		kafkaclient.SASLFailed(err) ||
		errors.As(err, new(*tls.CertificateVerificationError)) || errors.As(err, new(tls.RecordHeaderError)) ||
		errors.As(err, &alert) && alert.Op == "remote error")
}

// Refused reports that a server denies a permission or a setting, which no retry will change.
func Refused(err error) bool {
	return err != nil && (redis.IsPermissionError(err) || redis.HasErrorPrefix(err, "The user executing the script") ||
		redis.HasErrorPrefix(err, "ACL failure in script") || redis.HasErrorPrefix(err, "DB index is out of range") ||
		redis.HasErrorPrefix(err, "unknown command") || kafkaclient.Refused(err))
}

// KafkaError names the brokers and, where it can tell, the settings to look at.
func KafkaError(cfg *config.Config, err error) error {
	hint := ""
	switch {
	case err == nil:
		return nil
	case kafkaclient.SASLFailed(err) && cfg.KafkaSASLMechanism == config.SASLOAuthBearer:
		hint = "check the " + config.Prefix + "KAFKA_OAUTH_ settings"
	case kafkaclient.SASLFailed(err) && cfg.KafkaSASLMechanism == config.SASLAWSMSKIAM:
		hint = "check the AWS credentials, and that their policy allows kafka-cluster:Connect"
	case Unauthenticated(err):
		hint = "check the " + config.Prefix + "KAFKA_SASL_ and " + config.Prefix + "KAFKA_TLS settings"
	case errors.Is(err, kafka.InvalidSessionTimeout):
		hint = "the broker does not allow this " + config.Prefix + "KAFKA_SESSION_TIMEOUT"
	case errors.Is(err, kafka.InconsistentGroupProtocol):
		hint = "another program uses this " + config.Prefix + "KAFKA_GROUP"
	case kafkaclient.Disconnected(err):
		hint = "the broker hung up: it is going down, or it wants other TLS or SASL settings"
	}
	return explain("Kafka at "+strings.Join(cfg.KafkaBrokers, ","), err, hint)
}

// RedisError names the server and, where it can tell, the settings to look at.
func RedisError(cfg *config.Config, err error) error {
	hint := ""
	switch {
	case err == nil:
		return nil
	case Unauthenticated(err):
		hint = "check the user, the password and the " + config.Prefix + "REDIS_TLS_ settings"
	case !cfg.RedisCluster && redis.HasErrorPrefix(err, "MOVED"):
		hint = "this is a cluster: set " + config.Prefix + "REDIS_CLUSTER=true"
	case !cfg.RedisCluster && redis.HasErrorPrefix(err, "CROSSSLOT"):
		hint = fmt.Sprintf("for a Redis Cluster set %[1]sREDIS_CLUSTER=true; behind a proxy that shards, such as Redis Enterprise's, "+
			"give the prefix a hash tag: %[1]sREDIS_PREFIX={%[2]s}", config.Prefix, cfg.RedisPrefix)
	}
	return explain("Redis at "+cfg.RedisAddress(), err, hint)
}

func explain(server string, err error, hint string) error {
	if hint == "" {
		return fmt.Errorf("%s: %w", server, err)
	}
	return fmt.Errorf("%s: %w (%s)", server, err, hint)
}
