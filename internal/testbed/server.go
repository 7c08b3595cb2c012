package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// fetched returns a path in the folder that scripts/servers/fetch.sh fills.
func fetched(t testing.TB, path string) string {
	t.Helper()
	folder := os.Getenv("TREELINE_TEST_SERVERS")
	if folder == "" {
		t.Fatal("TREELINE_TEST_SERVERS is not set: run `make integration`")
	}
	return filepath.Join(folder, path)
}

// java runs a class of Kafka's in a JVM that is tuned to start quickly on a small machine.
func java(t testing.TB, args ...string) *exec.Cmd {
	options := []string{
		"-Xmx512m", "-Xmn64m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData", "-XX:+IgnoreUnrecognizedVMOptions", "-XX:+UnlockDiagnosticVMOptions",
		"-XX:-BytecodeVerificationRemote", "-Djava.net.preferIPv4Stack=true",
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-Dorg.slf4j.simpleLogger.showDateTime=true", "-cp", fetched(t, "kafka/*"),
	}
	return exec.Command("java", append(options, args...)...)
}

// run runs a command to its end, and returns its standard output.
func run(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stderr Log
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return string(stdout)
}

// Server is a process that a test can stop, kill, freeze and start again. The end of its log is shown if the test fails.
type Server struct {
	t       testing.TB
	name    string
	command func() *exec.Cmd
	log     Log
	process *os.Process
	exited  chan struct{}
}

func startServer(t testing.TB, name string, command func() *exec.Cmd) *Server {
	s := &Server{t: t, name: name, command: command}
	t.Cleanup(func() {
		s.Kill()
		if log := s.log.String(); t.Failed() {
			t.Logf("the log of %s ends:\n%s", name, log[max(len(log)-4000, 0):])
		}
	})
	s.Start()
	return s
}

// Start starts the server unless it is running, and does not wait until it answers.
func (s *Server) Start() {
	if s.Running() {
		return
	}
	cmd, exited := s.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr = &s.log, &s.log
	dieWithTest(cmd)
	if err := cmd.Start(); err != nil {
		s.t.Errorf("start %s: %v", s.name, err) // not Fatal: a subtest may be calling
		return
	}
	s.process, s.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		_ = cmd.Wait()
	}()
}

// Running reports whether the process exists, frozen or not.
func (s *Server) Running() bool {
	select {
	case <-s.exited:
		return false
	default:
		return s.process != nil
	}
}

// Stop asks the server to shut down, and waits until it has.
func (s *Server) Stop() { s.end(syscall.SIGTERM) }

// Kill ends the server at once.
func (s *Server) Kill() { s.end(syscall.SIGKILL) }

// Freeze stops the process where it is. Its connections stay open.
func (s *Server) Freeze() { _ = s.process.Signal(syscall.SIGSTOP) }

// Thaw ends a freeze.
func (s *Server) Thaw() { _ = s.process.Signal(syscall.SIGCONT) }

func (s *Server) end(signal syscall.Signal) {
	if s.Running() {
		_ = s.process.Signal(signal)
		<-s.exited
	}
}

// await is [Eventually], but gives up as soon as the server has exited.
func (s *Server) await(t testing.TB, check func() error) {
	t.Helper()
	Eventually(t, func() error {
		if !s.Running() {
			t.Fatalf("%s has exited", s.name)
		}
		return check()
	})
}
