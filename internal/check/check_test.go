package check

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"example.com/treeline/internal/testbed"
)

type settings = testbed.Settings

// deploy has a user who may do anything, and three who each lack something.
func deploy(t *testing.T) *testbed.Deployment {
	allow := func(resource kmsg.ACLResourceType, operation kmsg.ACLOperation) kfake.ACL {
		return kfake.ACL{Resource: resource, Name: "*", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: operation, Allow: true}
	}
	const topic, group = kmsg.ACLResourceTypeTopic, kmsg.ACLResourceTypeGroup
	kafka := testbed.NewKafka(t, kfake.SeedTopics(2, "edges"), kfake.EnableSASL(), kfake.EnableACLs(), kfake.Superuser("PLAIN", "admin", "word"),
		kfake.User("PLAIN", "no-group", "word", allow(topic, kmsg.ACLOperationAll)),
		kfake.User("PLAIN", "no-read", "word", allow(topic, kmsg.ACLOperationWrite), allow(group, kmsg.ACLOperationRead)),
		kfake.User("PLAIN", "no-create", "word", allow(topic, kmsg.ACLOperationRead), allow(group, kmsg.ACLOperationRead)))
	kafka.ClientOptions = []kgo.Opt{kgo.SASL(plain.Auth{User: "admin", Pass: "word"}.AsMechanism())}
	d := testbed.NewDeployment(t, kafka, testbed.AnyRedis(t))
	maps.Copy(d.Settings, settings{
		"KAFKA_SASL_MECHANISM": "PLAIN", "KAFKA_SASL_USERNAME": "admin", "KAFKA_SASL_PASSWORD": "word", "STATE_DIR": t.TempDir() + "/state",
	})
	for i := range 300 {
		kafka.Produce(&kgo.Record{Topic: "edges", Partition: int32(i % 2), Value: fmt.Appendf(nil, `{"src": "u%d", "dst": "u%d", "weight": 2}`, i, i+1)})
	}
	return d
}

func expect(t *testing.T, d *testbed.Deployment, own settings, fails bool, texts ...string) {
	t.Helper()
	var out strings.Builder
	failures, err := Run(t.Context(), d.Config(own), &out)
	testbed.Must(t, err)
	if (failures > 0) != fails || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(out.String(), text) }) {
		t.Errorf("with %v, want %q in:\n%s", own, texts, &out)
	}
}

func TestSoundSettingsPassAndNothingChanges(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Value: []byte("\x1b[2J")})
	expect(t, d, nil, false, `insert "u299" -> "u300", weight 2`, `"\x1b[2J"`, "1 of the newest 200", "301 nodes and 300 edges", "will be created")
	_, err := os.Stat(d.Settings["STATE_DIR"])
	if keys := d.Redis.DBSize(t.Context()).Val(); keys > 0 || err == nil || d.Kafka.TopicInfo(d.Topic("embeddings")) != nil || d.Kafka.TopicInfo(d.Topic("control")) != nil {
		t.Errorf("it left %d keys, a folder or a topic", keys)
	}
}

func TestSkippedRecordsAndRowsAreShown(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	d.Kafka.Produce(&kgo.Record{Topic: "edges", Value: []byte(`{"beat":1}`), Headers: []kgo.RecordHeader{{Key: "type", Value: []byte("ping")}}})
	expect(t, d, settings{"WHERE": `headers.?type.orValue("") != "ping"`, "ROW_KEY": "src"}, false,
		"TREELINE_WHERE skips 1 of them", "{\"beat\":1}\n        => skipped by WHERE", `row src="u299": insert "u299" -> "u300"`)
}

func TestEachFaultIsNamedWithItsRemedy(t *testing.T) {
	t.Parallel()
	d := deploy(t)
	nobody := testbed.Loopback(testbed.FreePort(t))
	for _, c := range []struct {
		own  settings
		want []string
	}{
		{settings{"KAFKA_SASL_PASSWORD": "wrong"}, []string{"FAIL  Kafka", "Authentication Failed", "TREELINE_KAFKA_SASL_"}},
		{settings{"KAFKA_BROKERS": nobody}, []string{"FAIL  Kafka", "Check TREELINE_KAFKA_BROKERS"}},
		{settings{"REDIS_URL": "redis://" + nobody}, []string{"FAIL  Redis", "Check TREELINE_REDIS_URL"}},
		{settings{"KAFKA_TOPICS": "egdes"}, []string{"FAIL  topic egdes: it does not exist", "in TREELINE_KAFKA_TOPICS"}},
		{settings{"INPUT_0_TOPIC": "lkies"}, []string{"FAIL  topic lkies: it does not exist", "in TREELINE_INPUT_0_TOPIC"}},
		{settings{"KAFKA_SASL_USERNAME": "no-read"}, []string{"FAIL  topic edges: an ACL is missing: allow this user READ"}},
		{settings{"KAFKA_SASL_USERNAME": "no-group"}, []string{"FAIL  group treeline: an ACL is missing"}},
		{settings{"KAFKA_SASL_USERNAME": "no-create"}, []string{"FAIL  topic treeline-control", "CREATE"}},
		{settings{"SRC_FIELD": "from"}, []string{"FAIL  records of edges", "TREELINE_SRC_FIELD", "from"}},
		{settings{"WEIGHT_FIELD": "wieght"}, []string{`has the field "wieght"`, "TREELINE_WEIGHT_FIELD"}},
		{settings{"STATE_DIR": testbed.WriteFile(t)}, []string{"FAIL  checkpoints", "TREELINE_STATE_DIR"}},
	} {
		expect(t, d, c.own, true, c.want...)
	}
	d.Kafka.Truncate("edges", map[int]int64{1: 7})
	expect(t, d, nil, true, "FAIL  start: gap in topic edges, partition 1: offsets 0 to 6", "TREELINE_BOOTSTRAP_FILE")
	expect(t, d, settings{"START_FROM": "earliest"}, false, "293 edges")
}

func TestRedisPermissionsAndPolicy(t *testing.T) {
	t.Parallel()
	d, server := deploy(t), testbed.NewRedis(t, "--maxmemory", "100mb", "--maxmemory-policy", "allkeys-lru")
	testbed.Must(t, server.Client.ACLSetUser(t.Context(), "user", "on", ">word", "~treeline:*", "+@all", "-zadd", "-scan").Err())
	as := func(password, prefix string) settings {
		return settings{"REDIS_URL": "redis://user:" + password + "@" + server.Addr, "REDIS_PREFIX": prefix}
	}
	expect(t, d, as("word", "treeline"), true, "allow this user +scan +zadd\n", "allkeys-lru")
	expect(t, d, as("word", "other"), true, "Allow this user ~other:*")
	expect(t, d, as("wrong", "treeline"), true, "WRONGPASS")
}

func TestTheRedisCommandsAreThoseOfTheManual(t *testing.T) {
	page, err := os.ReadFile("../../docs/security.md")
	testbed.Must(t, err)
	listed := regexp.MustCompile(`ACL SETUSER .*? \+(.*)`).FindSubmatch(page)[1]
	if want := strings.Join(redisCommands, " +"); string(listed) != want {
		t.Errorf("the manual lists %s, and check tries %s", listed, want)
	}
}

func TestABucketThatCannotEraseIsNamed(t *testing.T) {
	d, server := deploy(t), testbed.NewS3(t, true)
	own := settings{"CHECKPOINT_URL": "s3://" + testbed.Bucket + "/path"}
	expect(t, d, own, false, "ok    erasure")
	if keys := server.Keys(); len(keys) > 0 {
		t.Errorf("it left %q", keys)
	}
	for _, action := range []string{"DeleteObject", "DeleteObjectVersion", "ListBucketVersions", "ListBucketMultipartUploads"} {
		server.Answer(action, "AccessDenied")
		expect(t, d, own, true, "FAIL  erasure", "s3:"+action)
		server.Answer(action, "")
	}
	server.Answer("GetBucketObjectLockConfiguration", "OK")
	expect(t, d, own, true, "FAIL  erasure", "Object Lock")
}

func TestARegistryThatHidesItsSchemasFails(t *testing.T) {
	t.Parallel()
	own := settings{"SCHEMA_REGISTRY_URL": testbed.NewRegistry(t).URL, "SCHEMA_REGISTRY_USERNAME": "ann", "SCHEMA_REGISTRY_PASSWORD": "word"}
	expect(t, deploy(t), own, true, "FAIL  schema registry", "no subject")
}
