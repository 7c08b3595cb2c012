package service_test

import (
	"maps"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"example.com/treeline/internal/service"
	"example.com/treeline/internal/testbed"
)

const password = "s3cret-word"

// securedKafka has a superuser for the testbed.
func securedKafka(t *testing.T, options ...kfake.Opt) *testbed.Kafka {
	kafka := testbed.NewKafka(t, append(options, kfake.EnableSASL(), kfake.Superuser("PLAIN", "admin", "admin"), kfake.SeedTopics(1, "edges"))...)
	kafka.ClientOptions = []kgo.Opt{kgo.SASL(plain.Auth{User: "admin", Pass: "admin"}.AsMechanism())}
	return kafka
}

func (m *member) keepsSecrets() {
	m.t.Helper()
	if text := m.log.String() + m.Status().Cause; strings.Contains(text, password) || m.err != nil && strings.Contains(m.err.Error(), password) {
		m.t.Errorf("the password shows: %s %v", text, m.err)
	}
}

func TestKafkaWithMutualTLSAndSASL(t *testing.T) {
	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		t.Run(mechanism, func(t *testing.T) {
			t.Parallel()
			certificate, stranger := testbed.NewCertificate(t), testbed.NewCertificate(t)
			kafka := securedKafka(t, kfake.TLS(certificate.Config), kfake.Superuser(mechanism, "user", password))
			kafka.ClientOptions = append(kafka.ClientOptions, kgo.DialTLSConfig(certificate.Config))
			d := deploy(t, kafka, testbed.AnyRedis(t))
			maps.Copy(d.Settings, settings{
				"KAFKA_TLS_CA_FILE": certificate.CertFile, "KAFKA_TLS_CERT_FILE": certificate.CertFile, "KAFKA_TLS_KEY_FILE": certificate.KeyFile,
				"KAFKA_SASL_MECHANISM": mechanism, "KAFKA_SASL_USERNAME": "user",
			})
			d.Send(path(0, 5)...)
			for cause, wrong := range map[string]settings{
				"Authentication": {"KAFKA_SASL_PASSWORD": password + "-not"},
				"authority":      {"KAFKA_SASL_PASSWORD": password, "KAFKA_TLS_CA_FILE": stranger.CertFile},
				"certificate":    {"KAFKA_SASL_PASSWORD": password, "KAFKA_TLS_CERT_FILE": "", "KAFKA_TLS_KEY_FILE": ""},
			} {
				m := d.start(wrong)
				_ = m.fails("Kafka at", cause)
				m.keepsSecrets()
			}
			m := d.start(settings{"KAFKA_SASL_PASSWORD_FILE": testbed.WriteFile(t, password)})
			d.expect(path(0, 5))
			m.stop()
			m.keepsSecrets()
		})
	}
}

// The ACLs are those that docs/security.md lists.
func TestKafkaACLs(t *testing.T) {
	right := func(resource kmsg.ACLResourceType, name string, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: name, Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	const topic, read, write = kmsg.ACLResourceTypeTopic, kmsg.ACLOperationRead, kmsg.ACLOperationWrite
	acls := []kfake.ACL{
		right(topic, "edges", read), right(topic, "treeline-control", read), right(topic, "treeline-embeddings", read),
		right(topic, "treeline-embeddings", write), right(topic, "treeline-dead-letters", write), right(kmsg.ACLResourceTypeGroup, "treeline", read),
	}
	for lacking := range len(acls) + 1 {
		t.Run(strconv.Itoa(lacking), func(t *testing.T) {
			t.Parallel()
			granted := append(acls[:lacking:lacking], acls[min(lacking+1, len(acls)):]...) //nolint:gocritic // a copy without one
			kafka := securedKafka(t, kfake.EnableACLs(), kfake.User("PLAIN", "user", password, granted...),
				kfake.SeedTopics(1, "treeline-control", "treeline-embeddings", "treeline-dead-letters"))
			d := deploy(t, kafka, testbed.AnyRedis(t))
			d.sendRaw("bad", `{"src":0,"dst":1}`)
			m := d.start(settings{"KAFKA_SASL_MECHANISM": "PLAIN", "KAFKA_SASL_USERNAME": "user", "KAFKA_SASL_PASSWORD": password})
			if lacking < len(acls) {
				_ = m.fails("Authorization Failed", acls[lacking].Name)
				return
			}
			d.expect(path(0, 1))
			d.AwaitTopicEqualsRedis()
		})
	}
}

// redisACL is the one that docs/security.md lists.
const redisACL = "~treeline:* +eval +scan +hgetall +hget +hmget +hset +del +exists +zadd +zrevrange +sadd +srem +scard"

func grant(t *testing.T, server *testbed.Redis, user, rules string) {
	testbed.Must(t, server.Client.ACLSetUser(t.Context(), user, append(strings.Fields(redisACL+" "+rules), "on", ">"+password)...).Err())
}

func TestRedisWithMutualTLSAndAnACLUser(t *testing.T) {
	t.Parallel()
	certificate, port := testbed.NewCertificate(t), testbed.FreePort(t)
	server := testbed.NewRedis(t, "--tls-port", strconv.Itoa(port),
		"--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile, "--tls-ca-cert-file", certificate.CertFile)
	for user, rules := range map[string]string{"whole": "", "no-eval": "-eval", "no-zadd": "-zadd", "no-keys": "resetkeys ~other:*"} {
		grant(t, server, user, rules)
	}
	d := deploy(t, testbed.NewKafka(t, kfake.SeedTopics(1, "edges")), server)
	maps.Copy(d.Settings, settings{
		"REDIS_TLS_CA_FILE": certificate.CertFile, "REDIS_TLS_CERT_FILE": certificate.CertFile, "REDIS_TLS_KEY_FILE": certificate.KeyFile,
	})
	as := func(user, password string) settings {
		return settings{"REDIS_URL": "rediss://" + user + ":" + password + "@" + testbed.Loopback(port)}
	}
	d.Send(path(0, 5)...)
	for cause, wrong := range map[string]settings{
		"WRONGPASS": as("whole", password+"-not"), "eval": as("no-eval", password), "script": as("no-zadd", password), "NOPERM": as("no-keys", password),
	} {
		m := d.start(wrong)
		_ = m.fails("Redis at", cause)
		m.keepsSecrets()
	}
	m := d.start(as("whole", password))
	m.await(service.Leader)
	awaitSoundLists(d, testbed.Play(path(0, 5)))
	testbed.Must(t, d.Redis.Del(t.Context(), d.Key("vec:1")).Err())
	d.expect(path(0, 5))
	m.stop()
	m.keepsSecrets()
}
