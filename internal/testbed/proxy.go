package testbed

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy forwards TCP connections, and breaks them on demand.
type Proxy struct {
	Addr string

	listener net.Listener
	mu       sync.Mutex
	open     map[net.Conn]struct{}
	down     bool
}

// NewProxy starts a proxy in front of target.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", Loopback(0))
	Must(t, err)
	p := &Proxy{Addr: listener.Addr().String(), listener: listener, open: map[net.Conn]struct{}{}}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.forward(client, target)
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		p.SetDown(true)
	})
	return p
}

func (p *Proxy) forward(client net.Conn, target string) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	down := p.down
	p.open[client] = struct{}{}
	p.mu.Unlock()
	if !down {
		go func() {
			_, _ = io.Copy(server, client)
			_ = server.Close()
		}()
		_, _ = io.Copy(client, server)
	}
	p.mu.Lock()
	delete(p.open, client)
	p.mu.Unlock()
}

// Cut breaks every connection, whatever is in flight on it.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for client := range p.open {
		_ = client.Close()
	}
}

// SetDown cuts every connection, and says whether new ones are cut too.
func (p *Proxy) SetDown(down bool) {
	p.mu.Lock()
	p.down = down
	p.mu.Unlock()
	p.Cut()
}
