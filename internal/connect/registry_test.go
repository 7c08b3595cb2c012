package connect_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/internal/connect"
	"example.com/treeline/internal/testbed"
)

func registrySettings(pairs ...string) (*config.Config, error) {
	environ := map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		environ[config.Prefix+"SCHEMA_REGISTRY_"+pair[0]] = pair[1]
	}
	return config.Load(environ)
}

func TestARegistryBehindTLSAndAPassword(t *testing.T) {
	schemas, certificate := new(testbed.Registry), testbed.NewCertificate(t)
	record := append(schemas.Add(testbed.Schema{Text: `"int"`}), 2)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if user, password, _ := r.BasicAuth(); user != "ann" || password != "s3cret/@" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		schemas.ServeHTTP(w, r)
	}))
	server.TLS, server.Config.ErrorLog = certificate.Config, log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	open := func(pairs ...string) *connect.SchemaRegistry {
		cfg, err := registrySettings(pairs...)
		testbed.Must(t, err)
		r, err := connect.NewSchemaRegistry(t.Context(), cfg)
		testbed.Must(t, err)
		return r
	}
	expect := func(r *connect.SchemaRegistry, cause string) {
		t.Helper()
		got, _, err := r.AppendValue(nil, "edges", record)
		ok := err == nil && string(got) == "1"
		if cause != "" {
			ok = codec.IsTemporary(err) && strings.Contains(err.Error(), cause) && !strings.Contains(err.Error(), "s3cret")
		}
		if !ok {
			t.Errorf("got %s, %v; want %q", got, err, cause)
		}
	}
	files := []string{"TLS_CA_FILE", certificate.CertFile, "TLS_CERT_FILE", certificate.CertFile, "TLS_KEY_FILE", certificate.KeyFile}
	withPassword := func(password string) string { return strings.Replace(server.URL, "//", "//ann:"+password+"@", 1) }
	expect(open(append(files, "URL", withPassword("s3cret%2F%40"))...), "")
	expect(open(append(files, "URL", withPassword("s3cret"))...), "SCHEMA_REGISTRY_PASSWORD")
	expect(open("URL", withPassword("s3cret%2F%40")), "SCHEMA_REGISTRY_TLS_CA_FILE")

	password := testbed.WriteFile(t, "s3cret, but old")
	r := open(append(files, "URL", server.URL, "USERNAME", "ann", "PASSWORD_FILE", password)...)
	expect(r, "SCHEMA_REGISTRY_PASSWORD")
	testbed.Must(t, os.WriteFile(password, []byte("s3cret/@\n"), 0o600))
	expect(r, "")
}

func TestWrongRegistrySettings(t *testing.T) {
	for cause, pairs := range map[string][]string{
		"must be like https":    {"URL", "registry:8081"},
		"percent-encoded":       {"URL", "https://ann:s3cret/x@registry"},
		"must start with https": {"URL", "https://a, http://b", "TLS_CA_FILE", "ca.pem"},
		"URL: is needed":        {"USERNAME", "ann", "PASSWORD", "s3cret"},
		"PASSWORD: is needed":   {"URL", "http://a", "USERNAME", "ann"},
	} {
		if _, err := registrySettings(pairs...); !strings.Contains(fmt.Sprint(err), cause) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%q gave %v", pairs, err)
		}
	}
}
