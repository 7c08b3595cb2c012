package pool

import "sync"

// Gate lets urgent work have the processor that work in the background would share. The background passes it every
// millisecond or so, and gets a turn whenever it opens, so it never starves.
type Gate struct{ lock sync.RWMutex }

// Close holds the background up until open is called.
func (g *Gate) Close() (open func()) {
	g.lock.Lock()
	return g.lock.Unlock
}

// Pass waits while the gate is closed.
func (g *Gate) Pass() {
	g.lock.RLock()
	g.lock.RUnlock() //nolint:staticcheck // it only waits
}
