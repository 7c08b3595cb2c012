//go:build !linux

package testbed

import "os/exec"

func dieWithTest(*exec.Cmd) {}
