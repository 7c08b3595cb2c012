package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certificate is a self-signed certificate for 127.0.0.1 that serves as authority, server and client.
type Certificate struct {
	CertFile, KeyFile string
	Config            *tls.Config // presents it, and demands it of the other side
}

// NewCertificate makes one.
func NewCertificate(t testing.TB) *Certificate { return NewCertificateFor(t, "127.0.0.1") }

// NewCertificateFor makes one for another name or address.
func NewCertificateFor(t testing.TB, host string) *Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "test"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign | x509.KeyUsageDigitalSignature,
	}
	if ip := net.ParseIP(host); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{host}
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	Must(t, err)
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "test.pem")
		Must(t, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	c := &Certificate{CertFile: write("CERTIFICATE", certificate), KeyFile: write("PRIVATE KEY", private)}
	pair, err := tls.LoadX509KeyPair(c.CertFile, c.KeyFile)
	Must(t, err)
	trusted := x509.NewCertPool()
	trusted.AddCert(pair.Leaf)
	c.Config = &tls.Config{Certificates: []tls.Certificate{pair}, RootCAs: trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert}
	return c
}
