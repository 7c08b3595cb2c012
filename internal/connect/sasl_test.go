package connect

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"example.com/treeline/internal/testbed"
)

// firstMessages returns a function that starts a sign-in, and gives what would be sent.
func firstMessages(t *testing.T, settings testbed.Settings) func() (string, error) {
	mechanism, err := saslMechanism(load(t, settings))
	testbed.Must(t, err)
	return func() (string, error) {
		_, message, err := mechanism.Start(t.Context())
		return string(message), err
	}
}

func TestKafkaSecretsInFilesAreReadAgain(t *testing.T) {
	t.Parallel()
	path := testbed.WriteFile(t, "first")
	password := firstMessages(t, testbed.Settings{"KAFKA_SASL_MECHANISM": "PLAIN", "KAFKA_SASL_USERNAME": "me", "KAFKA_SASL_PASSWORD_FILE": path})
	token := firstMessages(t, testbed.Settings{"KAFKA_SASL_MECHANISM": "OAUTHBEARER", "KAFKA_OAUTH_TOKEN_FILE": path, "KAFKA_OAUTH_EXTENSIONS": "a=b,c=d"})
	testbed.Must(t, os.WriteFile(path, []byte("second\n"), 0o600))
	if message, err := password(); message != "\x00me\x00second" {
		t.Errorf("PLAIN sends %q, %v", message, err)
	}
	if message, err := token(); message != "n,,\x01auth=Bearer second\x01a=b\x01c=d\x01\x01" {
		t.Errorf("OAUTHBEARER sends %q, %v", message, err)
	}
}

func TestClientCredentials(t *testing.T) {
	t.Parallel()
	endpoint := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if id, secret, _ := r.BasicAuth(); id != "me" || secret != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error": "invalid_client", "error_description": %q}`, r.FormValue("client_secret"))
			return
		}
		fmt.Fprintf(w, `{"access_token": "%s/%s/%s", "expires_in": 60}`, r.FormValue("grant_type"), r.FormValue("scope"), r.FormValue("audience"))
	}))
	defer endpoint.Close()
	secret := testbed.WriteFile(t, "hunter2")
	start := firstMessages(t, testbed.Settings{
		"KAFKA_SASL_MECHANISM": "OAUTHBEARER", "KAFKA_OAUTH_TOKEN_URL": endpoint.URL, "KAFKA_OAUTH_CLIENT_ID": "me",
		"KAFKA_OAUTH_CLIENT_SECRET_FILE": secret, "KAFKA_OAUTH_SCOPES": "read,write", "KAFKA_OAUTH_AUDIENCE": "kafka",
	})
	if _, err := start(); !Unauthenticated(err) || !strings.Contains(err.Error(), "invalid_client") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("a wrong secret gives %v", err)
	}
	testbed.Must(t, os.WriteFile(secret, []byte("right"), 0o600))
	if message, err := start(); !strings.Contains(message, "Bearer client_credentials/read write/kafka\x01") {
		t.Errorf("it sends %q, %v", message, err)
	}
}

func TestATokenIsRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		issued, down := 0, false
		cache := newTokenCache(func(context.Context) (*oauth2.Token, error) {
			if down {
				return nil, errors.New("down")
			}
			issued++
			return &oauth2.Token{AccessToken: strconv.Itoa(issued), Expiry: time.Now().Add(time.Hour)}, nil
		})
		for _, step := range []struct {
			minutes time.Duration
			down    bool
			want    string
		}{{0, false, "1"}, {29, false, "1"}, {2, false, "2"}, {59, true, "2"}, {2, true, ""}, {0, false, "3"}} {
			time.Sleep(step.minutes * time.Minute)
			down = step.down
			if token, err := cache.get(t.Context()); token != step.want {
				t.Errorf("at %+v the token is %q, %v", step, token, err)
			}
		}
	})
}

func TestMSKTokensAreSignedForTheClustersRegion(t *testing.T) {
	testbed.FakeAWSCredentials(t)
	for broker, region := range map[string]string{
		"b-1.orders.abc123.c2.kafka.eu-west-1.amazonaws.com:9098":       "eu-west-1",
		"boot-abc123.c1.kafka-serverless.ap-south-1.amazonaws.com:9098": "ap-south-1",
		"kafka.internal:9098": os.Getenv("AWS_REGION"),
	} {
		message, err := firstMessages(t, testbed.Settings{"KAFKA_SASL_MECHANISM": "AWS_MSK_IAM", "KAFKA_BROKERS": broker})()
		testbed.Must(t, err)
		signed, err := base64.RawURLEncoding.DecodeString(strings.Trim(strings.TrimPrefix(message, "n,,\x01auth=Bearer "), "\x01"))
		testbed.Must(t, err)
		request, err := url.Parse(string(signed))
		testbed.Must(t, err)
		credential := request.Query().Get("X-Amz-Credential")
		if request.Query().Get("Action") != "kafka-cluster:Connect" || !strings.HasPrefix(credential, testbed.AWSKeyID) || !strings.Contains(credential, "/"+region+"/") {
			t.Errorf("the token for %s is %s", broker, signed)
		}
	}
}

func TestARenewedRoleKeepsItsSessionName(t *testing.T) {
	sessions := make(chan string, 8)
	sts := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sessions <- r.FormValue("RoleSessionName")
		fmt.Fprint(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>id</AccessKeyId><SecretAccessKey>key</SecretAccessKey><SessionToken>token</SessionToken>
			<Expiration>2020-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
	}))
	defer sts.Close()
	testbed.FakeAWSCredentials(t)
	for name, value := range map[string]string{
		"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "",
		"AWS_ENDPOINT_URL_STS": sts.URL, // the SDK makes its client for roles before it reads AWS_ENDPOINT_URL
		"AWS_ROLE_ARN":         "arn:aws:iam::000000000000:role/test", "AWS_WEB_IDENTITY_TOKEN_FILE": testbed.WriteFile(t, "token"),
	} {
		t.Setenv(name, value)
	}
	for own, want := range map[string]string{"": "treeline", "mine": "mine"} {
		t.Setenv("AWS_ROLE_SESSION_NAME", own)
		start := firstMessages(t, testbed.Settings{"KAFKA_SASL_MECHANISM": "AWS_MSK_IAM"})
		for range 2 {
			_, err := start()
			testbed.Must(t, err)
			if got := <-sessions; got != want {
				t.Errorf("the session is named %q, want %q", got, want)
			}
		}
	}
}
