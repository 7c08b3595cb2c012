package config

import (
	"strings"
	"unicode"
)

// API is the query API's own listener.
type API struct {
	APIAddr string `env:"API_ADDR"`
	APIKey  Secret `env:"API_KEY"` // see APIKeys
}

// APIKeys returns the keys as they are now, which commas or white space set apart. A file of them is read again.
func (c *Config) APIKeys() (keys []Secret) {
	for key := range strings.FieldsFuncSeq(c.Reread("API_KEY", c.APIKey).Reveal(), func(r rune) bool { return r == ',' || unicode.IsSpace(r) }) {
		keys = append(keys, Secret(key))
	}
	return keys
}

func (c *Config) validateAPI(p *problems) {
	if c.APIAddr == "" {
		return
	}
	isTaken := c.APIAddr == c.HTTPAddr || c.APIAddr == c.MetricsAddr
	p.need(isAddress(c.APIAddr), "API_ADDR", "must be host:port or :port")
	p.need(!isTaken || strings.HasSuffix(c.APIAddr, ":0"), "API_ADDR", "must differ from "+Prefix+"HTTP_ADDR and "+Prefix+"METRICS_ADDR")
	p.need(len(c.APIKeys()) > 0, "API_KEY", "is needed with "+Prefix+"API_ADDR")
}
