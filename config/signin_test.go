package config

import (
	"strings"
	"testing"
)

func TestSignInSettings(t *testing.T) {
	const oauth = "KAFKA_SASL_MECHANISM=oauthbearer "
	const client = " KAFKA_OAUTH_CLIENT_ID=a KAFKA_OAUTH_CLIENT_SECRET=b"
	for settings, blamed := range map[string]string{
		oauth + "KAFKA_OAUTH_TOKEN_URL=https://login/token KAFKA_OAUTH_EXTENSIONS=logicalCluster=lkc-1,identityPoolId=p" + client: "",
		oauth + "KAFKA_OAUTH_TOKEN=t":      "",
		"KAFKA_SASL_MECHANISM=AWS_MSK_IAM": "",

		oauth: "KAFKA_OAUTH_TOKEN_URL",
		oauth + "KAFKA_OAUTH_TOKEN_URL=login/token" + client:                             "KAFKA_OAUTH_TOKEN_URL",
		oauth + "KAFKA_OAUTH_TOKEN_URL=https://login/token":                              "KAFKA_OAUTH_CLIENT_SECRET",
		oauth + "KAFKA_OAUTH_TOKEN=t KAFKA_OAUTH_TOKEN_URL=https://login/token" + client: "keep one",
		oauth + "KAFKA_OAUTH_TOKEN=t KAFKA_OAUTH_EXTENSIONS=lkc-1":                       "KAFKA_OAUTH_EXTENSIONS",
		oauth + "KAFKA_OAUTH_TOKEN=t KAFKA_SASL_USERNAME=u":                              "KAFKA_SASL_USERNAME",
		"KAFKA_OAUTH_TOKEN=t":                              "OAUTHBEARER",
		"KAFKA_SASL_MECHANISM=AWS_MSK_IAM KAFKA_TLS=false": "only over TLS",
	} {
		_, err := Load(environ(strings.Fields(settings)...))
		if (err == nil) != (blamed == "") || err != nil && !strings.Contains(err.Error(), blamed) {
			t.Errorf("%s gives %v, want %q", settings, err, blamed)
		}
	}
}
