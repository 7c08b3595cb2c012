package api

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
	"sync"
	"time"

	"example.com/treeline/config"
	"example.com/treeline/internal/service/hosts"
)

// rereadAfter is how long a file of keys may have been changed before that counts.
const rereadAfter = time.Second

// Open returns the handler for HTTP_ADDR. It needs no key, so it keeps out the pages of other sites, which a browser on
// the same network would otherwise let in.
func (a *API) Open() http.Handler {
	known, origins := hosts.Of(a.options.Config), http.NewCrossOriginProtection()
	return a.handler(func(r *http.Request) error {
		if err := known.Check(r.Host); err != nil {
			return refuse(http.StatusForbidden, "Host", "%v", err)
		}
		if origins.Check(r) != nil {
			return refuse(http.StatusForbidden, "Origin", "a page of another site may not call this listener")
		}
		return nil
	})
}

// Keyed returns the handler for API_ADDR.
func (a *API) Keyed() http.Handler {
	keys := keyRing{cfg: a.options.Config}
	return a.handler(func(r *http.Request) error {
		if !strings.HasPrefix(r.URL.Path, "/v1/") {
			return errNoPath
		}
		scheme, key, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		if !strings.EqualFold(scheme, "Bearer") || !keys.has(strings.TrimSpace(key)) {
			return refuse(http.StatusUnauthorized, "Authorization", "must be Bearer and one of the keys in %sAPI_KEY", config.Prefix)
		}
		return nil
	})
}

// keyRing holds the keys' digests, so that the time of a comparison tells neither a key nor its length.
type keyRing struct {
	cfg *config.Config

	mu      sync.Mutex
	digests [][sha256.Size]byte
	readAt  time.Time
}

func (k *keyRing) has(key string) bool {
	digest, found := sha256.Sum256([]byte(key)), 0
	for _, known := range k.current() {
		found |= subtle.ConstantTimeCompare(digest[:], known[:])
	}
	return found == 1
}

func (k *keyRing) current() [][sha256.Size]byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Since(k.readAt) > rereadAfter {
		k.digests, k.readAt = nil, time.Now()
		for _, key := range k.cfg.APIKeys() {
			k.digests = append(k.digests, sha256.Sum256([]byte(key.Reveal())))
		}
	}
	return k.digests
}
