package connect

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"

	"example.com/treeline/config"
)

// tlsConfig reads the TLS files of server, which is KAFKA or REDIS. With no CA file the system's roots are trusted.
func tlsConfig(server, caFile, certFile, keyFile string) (*tls.Config, error) {
	settings := config.Prefix + server + "_TLS_"
	result := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		pem, err := os.ReadFile(caFile)
		if err != nil {
			return nil, fmt.Errorf("%sCA_FILE: %w", settings, err)
		}
		result.RootCAs = x509.NewCertPool()
		if !result.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%sCA_FILE: %s holds no PEM certificate", settings, caFile)
		}
	}
	if certFile != "" {
		if _, err := tls.LoadX509KeyPair(certFile, keyFile); err != nil {
			return nil, fmt.Errorf("%sCERT_FILE and %sKEY_FILE: %w", settings, settings, err)
		}
		// Read anew for each connection, so that a renewed certificate needs no restart.
		result.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
			pair, err := tls.LoadX509KeyPair(certFile, keyFile)
			return &pair, err
		}
	}
	return result, nil
}
