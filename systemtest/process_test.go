package systemtest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"example.com/treeline/internal/testbed"
)

type settings = testbed.Settings

var binary string

func TestMain(m *testing.M) {
	folder, err := os.MkdirTemp("", "systemtest")
	if err == nil {
		binary = filepath.Join(folder, "treeline")
		build := exec.Command("go", "build", "-o", binary, "example.com/treeline/cmd/treeline")
		build.Stderr = os.Stderr
		err = build.Run()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "cannot build treeline:", err)
	}
	_ = os.RemoveAll(folder)
	os.Exit(code)
}

// system is a deployment and its servers.
type system struct {
	*testbed.Deployment
	t     testing.TB
	redis *testbed.Redis
}

const partitions = 4

// apache is set while TestApacheKafka runs, and deployments counts those that it has had.
var (
	apache      *testbed.ApacheKafka
	deployments atomic.Int64
)

// newSystem has a broker of its own, or else names of its own on Apache Kafka.
func newSystem(t testing.TB) *system {
	if apache == nil {
		return newSystemOn(t, testbed.NewKafka(t, kfake.DefaultNumPartitions(2)))
	}
	redis := testbed.NewRedis(t)
	s := &system{testbed.NewDeployment(t, apache.For(t), redis), t, redis}
	name := fmt.Sprint("test", deployments.Add(1))
	maps.Copy(s.Settings, settings{"NAME": name, "KAFKA_TOPICS": name + "-edges", "KAFKA_SESSION_TIMEOUT": "4s"})
	testbed.Must(t, s.Kafka.CreateTopic(s.input(), partitions, nil))
	return s
}

// input is the name of the input topic.
func (s *system) input() string { return s.Settings["KAFKA_TOPICS"] }

func newSystemOn(t testing.TB, kafka *testbed.Kafka) *system {
	redis := testbed.NewRedis(t)
	testbed.Must(t, kafka.CreateTopic("edges", partitions, nil))
	return &system{testbed.NewDeployment(t, kafka, redis), t, redis}
}

func (s *system) command(own settings, args ...string) *exec.Cmd {
	return s.commandOf(binary, own, args...)
}

func (s *system) commandOf(binary string, own settings, args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	if os.Getenv("AWS_ACCESS_KEY_ID") == testbed.AWSKeyID { // never real credentials
		cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool { return !strings.HasPrefix(variable, "AWS_") })
	}
	for name, value := range s.Environ(own) {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

// output runs a command to its end.
func output(t testing.TB, cmd *exec.Cmd) []byte {
	t.Helper()
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout
}

// member is a `treeline run` that can be started again and again, in one state folder.
type member struct {
	system   *system
	binary   string
	settings settings
	log      *testbed.Log
	cmd      *exec.Cmd
	exited   chan struct{}
}

func (s *system) start(own settings) *member { return s.startBinary(binary, own) }

func (s *system) startBinary(binary string, own settings) *member {
	m := &member{system: s, binary: binary, log: new(testbed.Log), settings: settings{"STATE_DIR": s.t.TempDir(), "HTTP_ADDR": testbed.Loopback(testbed.FreePort(s.t))}}
	maps.Copy(m.settings, own)
	s.t.Cleanup(func() {
		if m.kill(); s.t.Failed() {
			s.t.Logf("a member logged:\n%s", m.log)
		}
	})
	m.start()
	return m
}

func (m *member) start() {
	cmd, exited := m.system.commandOf(m.binary, m.settings, "run"), make(chan struct{})
	cmd.Stderr = m.log
	testbed.Must(m.system.t, cmd.Start())
	m.cmd, m.exited = cmd, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
}

func (m *member) signal(signal syscall.Signal) {
	m.system.t.Helper()
	testbed.Must(m.system.t, m.cmd.Process.Signal(signal))
}

func (m *member) kill() {
	_ = m.cmd.Process.Kill()
	<-m.exited
}

// crash is kill -9 and a restart. The member must have been running.
func (m *member) crash() {
	m.system.t.Helper()
	m.signal(syscall.SIGKILL)
	<-m.exited
	m.start()
}

func (m *member) stop() {
	m.system.t.Helper()
	m.signal(syscall.SIGTERM)
	m.exits(0)
}

func (m *member) exits(status int, words ...string) {
	m.system.t.Helper()
	testbed.Eventually(m.system.t, func() error {
		select {
		case <-m.exited:
			return nil
		default:
			return errors.New("the member is still running")
		}
	})
	if got := m.cmd.ProcessState.ExitCode(); got != status {
		m.system.t.Fatalf("the member exited with %d, want %d", got, status)
	}
	for _, word := range words {
		m.awaitLog(word)
	}
}

func (m *member) awaitLog(text string) {
	m.system.t.Helper()
	testbed.Eventually(m.system.t, func() error { return testbed.Unless(strings.Contains(m.log.String(), text), "the log lacks %q", text) })
}

func (m *member) get(path string) (string, error) {
	response, err := http.Get("http://" + m.settings["HTTP_ADDR"] + path)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}

// awaitPage waits until a path's answer holds the text.
func (m *member) awaitPage(path, text string) {
	m.system.t.Helper()
	testbed.Eventually(m.system.t, func() error {
		body, err := m.get(path)
		return errors.Join(err, testbed.Unless(strings.Contains(body, text), "%s lacks %q: %.200s", path, text, body))
	})
}

// inRoles waits until one member leads and the other stands by. On a busy machine a short session can swap them.
func inRoles(a, b *member) (leader, standby *member) {
	a.system.t.Helper()
	testbed.Eventually(a.system.t, func() error {
		first, _ := a.get("/readyz")
		second, _ := b.get("/readyz")
		if leader, standby = a, b; second < first {
			leader, standby, first, second = b, a, second, first
		}
		return testbed.Unless(first == "ready: leader\n" && second == "ready: standby\n", "the members say %q and %q", first, second)
	})
	return leader, standby
}

func (m *member) metric(name string) (value float64) {
	m.system.t.Helper()
	body, err := m.get("/metrics")
	_, rest, _ := strings.Cut(body, "\n"+name+" ")
	_, scanErr := fmt.Sscan(rest, &value)
	testbed.Must(m.system.t, errors.Join(err, scanErr))
	return value
}
