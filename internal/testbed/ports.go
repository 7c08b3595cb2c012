package testbed

import (
	"fmt"
	"math/rand/v2"
	"net"
	"syscall"
	"testing"
)

// Loopback is the address of a port.
func Loopback(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// FreePort reserves a TCP port until the test ends. It lies below the ports that the system hands out,
// so it stays free while a server restarts.
func FreePort(t testing.TB) int {
	t.Helper()
	var port int
	Eventually(t, func() error {
		port = 10000 + rand.N(20000)
		// The UDP port of that number is the reservation, so that other packages' tests see it too.
		reservation, err := net.ListenPacket("udp", Loopback(port))
		if err != nil {
			return err
		}
		t.Cleanup(func() { _ = reservation.Close() })
		return tryBind(port)
	})
	return port
}

// tryBind keeps other tests from forking meanwhile: until its exec, a child would hold the socket, and so the port.
// It cannot use package net, which takes the same lock on some systems.
func tryBind(port int) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	defer func() { _ = syscall.Close(socket) }()
	// Go's first exec on Linux also clones without the lock. There this lets a server bind beside the copy.
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return err
	}
	return syscall.Bind(socket, &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port})
}
