package config

import (
	"net/url"
	"strings"
)

// SchemaRegistry is the settings of a registry with Confluent's API.
type SchemaRegistry struct {
	SchemaRegistryURL Secret `env:"SCHEMA_REGISTRY_URL"` // several with commas between them
	// These two take the place of those in the URL.
	SchemaRegistryUsername string `env:"SCHEMA_REGISTRY_USERNAME"`
	SchemaRegistryPassword Secret `env:"SCHEMA_REGISTRY_PASSWORD"`
	// The TLS files need https:// URLs.
	SchemaRegistryTLSCAFile   string `env:"SCHEMA_REGISTRY_TLS_CA_FILE"`
	SchemaRegistryTLSCertFile string `env:"SCHEMA_REGISTRY_TLS_CERT_FILE"`
	SchemaRegistryTLSKeyFile  string `env:"SCHEMA_REGISTRY_TLS_KEY_FILE"`
}

// SchemaRegistryURLs is empty where no registry is set. The URLs may hold passwords.
func (s *SchemaRegistry) SchemaRegistryURLs() []string {
	return strings.Fields(strings.ReplaceAll(s.SchemaRegistryURL.Reveal(), ",", " "))
}

func (s *SchemaRegistry) validateRegistry(p *problems) {
	const name = "SCHEMA_REGISTRY_URL"
	hasTLSFile := s.SchemaRegistryTLSCAFile+s.SchemaRegistryTLSCertFile != ""
	p.need(len(s.SchemaRegistryURLs()) > 0 || !hasTLSFile && s.SchemaRegistryUsername == "", name, "is needed with the registry's other settings")
	for _, text := range s.SchemaRegistryURLs() {
		// The parser's own message would quote the URL, password and all.
		u, err := url.Parse(text)
		valid := err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Host != "" && !strings.Contains(u.Path, "@") && u.RawQuery+u.Fragment == ""
		p.need(valid, name, "must be like https://host:8081, or several with commas between them, with signs in a password percent-encoded")
		p.need(!valid || u.Scheme == "https" || !hasTLSFile, name, "must start with https://, because a TLS file is set for the registry")
	}
	p.together("SCHEMA_REGISTRY_USERNAME", "SCHEMA_REGISTRY_PASSWORD")
	p.together("SCHEMA_REGISTRY_TLS_CERT_FILE", "SCHEMA_REGISTRY_TLS_KEY_FILE")
}
