package connect

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/sasl"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
	"golang.org/x/sync/semaphore"

	"example.com/treeline/config"
)

// tokenFunc returns a bearer token that is valid now. It is safe for concurrent use.
type tokenFunc func(context.Context) (string, error)

// oauthBearer is the SASL mechanism of RFC 7628.
type oauthBearer struct {
	token      tokenFunc
	extensions []string // each is key=value
}

func (*oauthBearer) Name() string { return "OAUTHBEARER" }

func (m *oauthBearer) Start(ctx context.Context) (sasl.StateMachine, []byte, error) {
	token, err := m.token(ctx)
	if err != nil {
		return nil, nil, err
	}
	const separator = "\x01"
	fields := append([]string{"n,,", "auth=Bearer " + token}, m.extensions...)
	return m, []byte(strings.Join(fields, separator) + separator + separator), nil
}

// Next takes the broker's answer, which is empty unless it says what is wrong with the token.
func (*oauthBearer) Next(_ context.Context, answer []byte) (bool, []byte, error) {
	if len(answer) > 0 {
		return false, nil, fmt.Errorf("the broker rejects the token: %.200s", answer)
	}
	return true, nil, nil
}

// oauthTokens gives the token of the settings, or else those that the token endpoint issues.
func oauthTokens(cfg *config.Config) tokenFunc {
	if cfg.KafkaOAuthTokenURL == "" {
		return func(context.Context) (string, error) {
			return cfg.Reread("KAFKA_OAUTH_TOKEN", cfg.KafkaOAuthToken).Reveal(), nil
		}
	}
	cache := newTokenCache(func(ctx context.Context) (*oauth2.Token, error) { return requestToken(ctx, cfg) })
	return cache.get
}

// requestToken makes the client credentials grant.
func requestToken(ctx context.Context, cfg *config.Config) (*oauth2.Token, error) {
	client := clientcredentials.Config{
		TokenURL:     cfg.KafkaOAuthTokenURL,
		ClientID:     cfg.KafkaOAuthClientID,
		ClientSecret: cfg.Reread("KAFKA_OAUTH_CLIENT_SECRET", cfg.KafkaOAuthClientSecret).Reveal(),
		Scopes:       cfg.KafkaOAuthScopes,
	}
	if cfg.KafkaOAuthAudience != "" {
		client.EndpointParams = url.Values{"audience": {cfg.KafkaOAuthAudience}}
	}
	token, err := client.Token(ctx)
	answer, answered := errors.AsType[*oauth2.RetrieveError](err)
	if !answered {
		if err != nil {
			return nil, fmt.Errorf("get a token: %w", err)
		}
		return token, nil
	}
	// The body is left out, since it may repeat the secret.
	err = fmt.Errorf("%sKAFKA_OAUTH_TOKEN_URL answers %s %.40s", config.Prefix, answer.Response.Status, answer.ErrorCode)
	switch answer.Response.StatusCode {
	case http.StatusBadRequest, http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound:
		return nil, fmt.Errorf("%w: %w", kafka.SASLAuthenticationFailed, err)
	}
	return nil, err
}

// tokenCache renews a token at half of its life. The other half is there to outlast an outage of the endpoint.
type tokenCache struct {
	request func(context.Context) (*oauth2.Token, error)
	lock    *semaphore.Weighted // a mutex whose wait a context can end
	token   *oauth2.Token
	renewAt time.Time
}

func newTokenCache(request func(context.Context) (*oauth2.Token, error)) *tokenCache {
	return &tokenCache{request: request, lock: semaphore.NewWeighted(1)}
}

func (c *tokenCache) get(ctx context.Context) (string, error) {
	const (
		unstatedLife   = 2 * time.Minute
		renewalTimeout = 2 * time.Second // leaves a connection the time to sign in with the old token
		retryAfter     = 5 * time.Second
	)
	if err := c.lock.Acquire(ctx, 1); err != nil {
		return "", fmt.Errorf("get a token: %w", err)
	}
	defer c.lock.Release(1)
	now := time.Now()
	valid := c.token != nil && now.Before(c.token.Expiry)
	if valid && now.Before(c.renewAt) {
		return c.token.AccessToken, nil
	}
	if valid {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, renewalTimeout)
		defer cancel()
	}
	token, err := c.request(ctx)
	switch {
	case err == nil:
		if token.Expiry.IsZero() {
			token.Expiry = now.Add(unstatedLife)
		}
		c.token, c.renewAt = token, now.Add(token.Expiry.Sub(now)/2)
	case valid:
		c.renewAt = time.Now().Add(retryAfter)
	default:
		return "", err
	}
	return c.token.AccessToken, nil
}
