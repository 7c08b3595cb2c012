package systemtest

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"testing"

	"example.com/treeline/event"
	"example.com/treeline/internal/testbed"
)

// TestThePythonPackage runs the package's tests against a service. TREELINE_TEST_PYTHON names an interpreter in which it is
// installed. Without one, python3 takes it from its source.
func TestThePythonPackage(t *testing.T) {
	installed := os.Getenv("TREELINE_TEST_PYTHON")
	python := cmp.Or(installed, "python3")
	if exec.Command(python, "-c", "import numpy, redis, urllib3").Run() != nil && os.Getenv("CI") != "true" {
		t.Skip("this needs python3 with numpy, redis and urllib3")
	}
	s := newSystem(t)
	s.Send(event.Event{Src: "北京", Dst: "item:0-1"})
	for user := range 60 {
		for i := range 5 {
			s.Send(event.Event{Src: fmt.Sprint("user:", user), Dst: fmt.Sprint("item:", user%3, "-", (user/3+i*i)%12)})
		}
	}
	for i, brand := range []string{"other", "acme", "北京", "acme"} {
		s.Send(testbed.SetNode(fmt.Sprint("item:2-", i), `{"brand":%q,"price":%d}`, brand, 10*i))
	}
	m := s.start(settings{"DIRECTED": "true", "DIM": "16", "API_ADDR": testbed.Loopback(testbed.FreePort(t)), "API_KEY": "made-up"})
	s.Await()
	m.awaitPage("/readyz", "ready: leader")
	testbed.Eventually(t, func() error { return testbed.Unless(len(s.top("user:7", 1)) > 0, "there are no lists yet") })

	tests := s.commandOf(python, m.settings, "-B", "-m", "unittest", "discover", "-s", "../clients/python/tests")
	tests.Env = append(tests.Env, "PYTHONUTF8=1", "PATH="+os.Getenv("PATH"))
	if installed == "" {
		tests.Env = append(tests.Env, "PYTHONPATH=../clients/python/src")
	}
	output(t, tests)
}
