package testbed

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"
)

// TokenIssuer signs JSON Web Tokens, as an identity provider does.
type TokenIssuer struct{ key *rsa.PrivateKey }

var base64URL = base64.RawURLEncoding.EncodeToString

func newTokenIssuer(t testing.TB) *TokenIssuer {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	Must(t, err)
	return &TokenIssuer{key}
}

func (i *TokenIssuer) keySet() string {
	return fmt.Sprintf(`{"keys": [{"kty": "RSA", "kid": "1", "use": "sig", "alg": "RS256", "e": "AQAB", "n": %q}]}`, base64URL(i.key.N.Bytes()))
}

// Token is valid for a user until its life has passed.
func (i *TokenIssuer) Token(user string, life time.Duration) string {
	now := time.Now()
	claims := fmt.Appendf(nil, `{"iss": "testbed", "aud": "kafka", "sub": %q, "iat": %d, "exp": %d}`, user, now.Unix(), now.Add(life).Unix())
	text := base64URL([]byte(`{"alg": "RS256", "kid": "1"}`)) + "." + base64URL(claims)
	digest := sha256.Sum256([]byte(text))
	signature, _ := rsa.SignPKCS1v15(nil, i.key, crypto.SHA256, digest[:]) // it fails only for a key that is too short
	return text + "." + base64URL(signature)
}

// Serve starts a token endpoint for one client, and returns its URL and the count of the tokens that it issues.
func (i *TokenIssuer) Serve(t testing.TB, clientID, secret string, life time.Duration) (url string, issued *atomic.Int64) {
	issued = new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, given, _ := r.BasicAuth(); id != clientID || given != secret || r.FormValue("grant_type") != "client_credentials" {
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprint(w, `{"error": "invalid_client"}`)
			return
		}
		issued.Add(1)
		_, _ = fmt.Fprintf(w, `{"access_token": %q, "token_type": "Bearer", "expires_in": %.0f}`, i.Token(clientID, life), life.Seconds())
	}))
	t.Cleanup(server.Close)
	return server.URL, issued
}
