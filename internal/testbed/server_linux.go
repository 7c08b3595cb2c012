package testbed

import (
	"os/exec"
	"syscall"
)

// dieWithTest ends a server even if the test binary times out, and runs no cleanup.
func dieWithTest(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = new(syscall.SysProcAttr)
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
