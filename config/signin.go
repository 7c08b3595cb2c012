package config

import (
	"net/url"
	"os"
	"regexp"
	"strings"
)

// KafkaOAuth is the settings of [SASLOAuthBearer]: a token endpoint with client credentials, or else a token.
type KafkaOAuth struct {
	KafkaOAuthTokenURL     string   `env:"KAFKA_OAUTH_TOKEN_URL"`
	KafkaOAuthClientID     string   `env:"KAFKA_OAUTH_CLIENT_ID"`
	KafkaOAuthClientSecret Secret   `env:"KAFKA_OAUTH_CLIENT_SECRET"`
	KafkaOAuthScopes       []string `env:"KAFKA_OAUTH_SCOPES"`
	KafkaOAuthAudience     string   `env:"KAFKA_OAUTH_AUDIENCE"`
	KafkaOAuthToken        Secret   `env:"KAFKA_OAUTH_TOKEN"`
	KafkaOAuthExtensions   []string `env:"KAFKA_OAUTH_EXTENSIONS"` // each is key=value
}

// Reread returns what the file of a secret, named without [Prefix], holds now. It returns loaded for a secret that
// did not come from a file, and while the file is missing or empty, as it may be during its replacement.
func (c *Config) Reread(name string, loaded Secret) Secret {
	if path := c.secretFiles[name]; path != "" {
		if value, err := readSecret(path); err == nil && value != "" {
			return Secret(value)
		}
	}
	return loaded
}

func readSecret(path string) (string, error) {
	content, err := os.ReadFile(path)
	return strings.TrimRight(string(content), "\r\n"), err
}

// saslExtension is the form that RFC 7628 allows.
var saslExtension = regexp.MustCompile(`^[A-Za-z]+=[ -~]+$`)

func (c *Config) validateSASL(p *problems) {
	const mechanism = Prefix + "KAFKA_SASL_MECHANISM"
	oauth := c.KafkaSASLMechanism == SASLOAuthBearer
	if oauth || c.KafkaSASLMechanism == SASLAWSMSKIAM {
		for _, name := range []string{"KAFKA_SASL_USERNAME", "KAFKA_SASL_PASSWORD"} {
			p.need(!c.IsSet(name), name, "is not used with "+mechanism+"="+string(c.KafkaSASLMechanism))
		}
	} else {
		p.together("KAFKA_SASL_MECHANISM", "KAFKA_SASL_USERNAME", "KAFKA_SASL_PASSWORD")
	}
	p.need(c.KafkaTLS || c.KafkaSASLMechanism != SASLAWSMSKIAM, "KAFKA_TLS", "is off, but "+string(SASLAWSMSKIAM)+" works only over TLS")
	if !oauth {
		for _, v := range Variables() {
			p.need(!strings.HasPrefix(v.Name, "KAFKA_OAUTH_") || !c.IsSet(v.Name), v.Name, "needs "+mechanism+"="+string(SASLOAuthBearer))
		}
		return
	}
	p.together("KAFKA_OAUTH_TOKEN_URL", "KAFKA_OAUTH_CLIENT_ID", "KAFKA_OAUTH_CLIENT_SECRET")
	if c.IsSet("KAFKA_OAUTH_TOKEN") {
		p.need(c.KafkaOAuthTokenURL == "", "KAFKA_OAUTH_TOKEN", "is set, and so is "+Prefix+"KAFKA_OAUTH_TOKEN_URL: keep one")
	} else {
		u, err := url.Parse(c.KafkaOAuthTokenURL)
		valid := err == nil && (u.Scheme == "https" || u.Scheme == "http") && u.Host != "" && u.User == nil
		p.need(valid, "KAFKA_OAUTH_TOKEN_URL", "must be like https://login.example.com/oauth2/token, unless "+Prefix+"KAFKA_OAUTH_TOKEN_FILE gives the token")
	}
	p.need(all(c.KafkaOAuthExtensions, saslExtension.MatchString), "KAFKA_OAUTH_EXTENSIONS", "must be key=value, or several with commas between them")
}
