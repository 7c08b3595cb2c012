package systemtest

import (
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"example.com/treeline/event"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/testbed"
)

func readPage(t testing.TB, name string) string {
	text, err := os.ReadFile("../docs/" + name)
	testbed.Must(t, err)
	return string(text)
}

type acl struct {
	group     bool // or else a topic
	name      string
	operation kmsg.ACLOperation
}

// documentedACLs reads those that `run` always needs from the manual's table.
func (s *system) documentedACLs() (acls []acl) {
	names := map[string]string{
		"each input topic": s.input(), "the control topic": s.Topic("control"), "the output topic": s.Topic("embeddings"),
		"the dead-letter topic": s.Topic("dead-letters"), "the group": s.Settings["NAME"],
	}
	for _, row := range regexp.MustCompile(`(?m)^\| ([a-z -]+) \| ([A-Z]\w+(?:, [A-Z]\w+)*)`).FindAllStringSubmatch(readPage(s.t, "security.md"), -1) {
		if names[row[1]] == "" {
			continue
		}
		for word := range strings.SplitSeq(row[2], ", ") {
			operation, err := kmsg.ParseACLOperation(word)
			testbed.Must(s.t, err)
			acls = append(acls, acl{row[1] == "the group", names[row[1]], operation})
		}
	}
	if len(acls) < len(names) {
		s.t.Fatalf("the manual lists only %v", acls)
	}
	return acls
}

// grant returns once every broker knows the ACLs.
func (s *system) grant(user string, acls ...acl) {
	s.t.Helper()
	principal := "User:" + user
	request := kmsg.NewPtrCreateACLsRequest()
	for _, a := range acls {
		creation := kmsg.CreateACLsRequestCreation{
			ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: a.name, ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
			Principal: principal, Host: "*", Operation: a.operation, PermissionType: kmsg.ACLPermissionTypeAllow,
		}
		if a.group {
			creation.ResourceType = kmsg.ACLResourceTypeGroup
		}
		request.Creations = append(request.Creations, creation)
	}
	client := s.Kafka.NewClient()
	defer client.Close()
	_, err := request.RequestWith(s.t.Context(), client)
	testbed.Must(s.t, err)
	describe := &kmsg.DescribeACLsRequest{
		ResourceType: kmsg.ACLResourceTypeAny, ResourcePatternType: kmsg.ACLResourcePatternTypeAny,
		Principal: &principal, Operation: kmsg.ACLOperationAny, PermissionType: kmsg.ACLPermissionTypeAny,
	}
	for broker := range apache.Brokers {
		testbed.Eventually(s.t, func() error {
			response, err := describe.RequestWith(s.t.Context(), client.Broker(broker))
			if err != nil {
				return err
			}
			known := 0
			for _, resource := range response.Resources {
				known += len(resource.ACLs)
			}
			return testbed.Unless(known == len(acls), "broker %d knows %d of %d ACLs", broker, known, len(acls))
		})
	}
}

func (s *system) setPassword(user, password string) {
	s.t.Helper()
	altered, err := s.Kafka.Admin.AlterUserSCRAMs(s.t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: kadm.ScramSha512, Iterations: 4096, Password: password}})
	testbed.Must(s.t, err)
	testbed.Must(s.t, altered.Error())
}

// scramUser makes a user with exactly these ACLs, and returns the settings to sign in with.
func (s *system) scramUser(name string, acls ...acl) settings {
	s.t.Helper()
	user := s.Settings["NAME"] + "-" + name
	s.setPassword(user, "first")
	s.grant(user, acls...) // after the password in the metadata log, so the brokers then know both
	return settings{
		"KAFKA_BROKERS": apache.SecureAddrs(), "KAFKA_TLS_CA_FILE": apache.Certificate.CertFile,
		"KAFKA_SASL_MECHANISM": "SCRAM-SHA-512", "KAFKA_SASL_USERNAME": user, "KAFKA_SASL_PASSWORD_FILE": testbed.WriteFile(s.t, "first"),
	}
}

func with(base, more settings) settings {
	all := settings{}
	maps.Copy(all, base)
	maps.Copy(all, more)
	return all
}

func (s *system) createACLs() (acls []acl) {
	for _, own := range []string{"control", "embeddings", "dead-letters"} {
		acls = append(acls, acl{name: s.Topic(own), operation: kmsg.ACLOperationCreate})
	}
	return acls
}

// check runs `treeline check`.
func (s *system) check(own settings, status int, text string) {
	s.t.Helper()
	cmd := s.command(with(own, settings{"STATE_DIR": s.t.TempDir()}), "check")
	report, _ := cmd.CombinedOutput()
	if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(report), text) {
		s.t.Errorf("check ends with %v, want %d and %q:\n%s", cmd.ProcessState, status, text, report)
	}
}

func testDocumentedACLs(t *testing.T) {
	t.Parallel()
	s := newSystem(t)
	s.Settings["TRACK_MATCH"] = "*"
	needed := s.documentedACLs()
	sender := s.scramUser("sender", acl{name: s.input(), operation: kmsg.ACLOperationWrite})
	output(t, s.command(with(sender, settings{"REPEATS": "sum"}), "send", testbed.WriteFile(t, "a b", "b c")))
	s.Kafka.Produce(&kgo.Record{Topic: s.input(), Value: []byte("bad")})

	creating := s.scramUser("creator", append(s.createACLs(), needed...)...)
	s.check(creating, 0, "it will be created")
	creator := s.start(creating)
	s.awaitEdges(2)
	creator.stop()
	for i, lacking := range needed {
		user := s.scramUser(strconv.Itoa(i), slices.Delete(slices.Clone(needed), i, i+1)...)
		s.start(user).exits(1, "Authorization Failed", lacking.name)
		s.check(user, 1, lacking.name+": an ACL is missing")
	}
	exact := s.scramUser("exact", needed...)
	wrong := with(exact, settings{"KAFKA_SASL_PASSWORD_FILE": testbed.WriteFile(t, "wrong")})
	s.start(wrong).exits(1, "Authentication Failed")
	s.check(wrong, 1, "Authentication Failed")
	s.check(exact, 0, "3 nodes and 2 edges")

	// With Redis flushed it must read the output topic too.
	testbed.Must(t, s.Redis.FlushAll(t.Context()).Err())
	m := s.start(exact)
	s.awaitEdges(2)
	s.setPassword(exact["KAFKA_SASL_USERNAME"], "second")
	testbed.Must(t, os.WriteFile(exact["KAFKA_SASL_PASSWORD_FILE"], []byte("second"), 0o600))
	time.Sleep(testbed.SASLSession) // every session with the old password ends
	s.Kafka.AwaitWrite(s.Topic("dead-letters"), func() { s.Kafka.Produce(&kgo.Record{Topic: s.input(), Value: []byte("bad too")}) })
	s.Send(event.Event{Src: "c", Dst: "d"})
	s.awaitEdges(3)
	s.AwaitTopicEqualsRedis()
	m.stop()
}

func testOAuth(t *testing.T) {
	t.Parallel()
	const life = 3 * testbed.SASLSession
	r := newStream(newSystem(t))
	user := r.Settings["NAME"]
	r.grant(user, append(r.createACLs(), r.documentedACLs()...)...)
	url, issued := apache.Issuer.Serve(t, user, "secret", life)
	secure := settings{"KAFKA_BROKERS": apache.SecureAddrs(), "KAFKA_TLS_CA_FILE": apache.Certificate.CertFile, "KAFKA_SASL_MECHANISM": "OAUTHBEARER"}
	endpoint := with(secure, settings{"KAFKA_OAUTH_TOKEN_URL": url, "KAFKA_OAUTH_CLIENT_ID": user, "KAFKA_OAUTH_CLIENT_SECRET": "secret"})
	r.start(with(endpoint, settings{"KAFKA_OAUTH_CLIENT_SECRET": "wrong"})).exits(1, "invalid_client")
	r.start(with(secure, settings{"KAFKA_OAUTH_TOKEN": apache.Issuer.Token(user, -time.Hour)})).exits(1, "invalid_token")
	m := r.start(endpoint)

	// The broker closes a connection that is used past its session, so this one shows that sessions are renewed.
	client, err := connect.NewKafka(r.Config(endpoint))
	testbed.Must(t, err)
	defer client.Close()
	conn, err := client.Dialer().DialContext(t.Context(), "tcp", apache.Brokers[0].SecureAddr)
	testbed.Must(t, err)
	defer conn.Close()
	for start := time.Now(); time.Since(start) < life+time.Second; time.Sleep(500 * time.Millisecond) {
		_, err := conn.ReadPartitions(r.input())
		testbed.Must(t, err)
		r.sendWindow()
	}
	r.verify()
	m.stop()
	if issued.Load() < 4 {
		t.Errorf("two clients got only %d tokens", issued.Load())
	}
}
