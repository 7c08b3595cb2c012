package connect

import (
	"cmp"
	"fmt"
	"net"
	"sync"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"example.com/treeline/config"
)

// go-redis prints to standard error, in a format of its own, what it also returns as errors.
var silenceRedis = sync.OnceFunc(logging.Disable)

// NewRedis returns a client for one server, a Sentinel group or a cluster. It connects on first use, and fails
// only for a fault in the settings or in the files that they name.
func NewRedis(cfg *config.Config) (redis.UniversalClient, error) {
	silenceRedis()
	one, err := redis.ParseURL(cfg.RedisURL.Reveal())
	if err != nil {
		return nil, fmt.Errorf("%sREDIS_URL: %w", config.Prefix, err)
	}
	one.CredentialsProvider = redisCredentials(cfg, one.Username, one.Password)
	one.ContextTimeoutEnabled = true
	one.DialerRetries, one.MaxRetries = 1, cmp.Or(one.MaxRetries, 1) // callers retry, and report the cause meanwhile
	one.DisableIdentity = true
	one.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if one.TLSConfig != nil {
		skipVerify := one.TLSConfig.InsecureSkipVerify
		one.TLSConfig, err = tlsConfig("REDIS", cfg.RedisTLSCAFile, cfg.RedisTLSCertFile, cfg.RedisTLSKeyFile)
		if err != nil {
			return nil, err
		}
		one.TLSConfig.InsecureSkipVerify = skipVerify
		var names []string
		for _, address := range append([]string{one.Addr}, cfg.RedisSentinelAddrs...) {
			host, _, _ := net.SplitHostPort(address)
			names = append(names, host)
		}
		one.Dialer = redisTLSDialer(one, names)
	}
	if !cfg.RedisCluster && cfg.RedisSentinelMaster == "" {
		return redis.NewClient(one), nil
	}
	if cfg.RedisCluster && one.DB != 0 {
		return nil, fmt.Errorf("%sREDIS_URL: a cluster has only database 0", config.Prefix)
	}
	addrs := cfg.RedisSentinelAddrs
	if len(addrs) == 0 {
		addrs = []string{one.Addr}
	}
	return redis.NewUniversalClient(&redis.UniversalOptions{
		Addrs:            addrs,
		IsClusterMode:    cfg.RedisCluster,
		MasterName:       cfg.RedisSentinelMaster,
		SentinelUsername: cfg.RedisSentinelUsername,
		SentinelPassword: cfg.RedisSentinelPassword.Reveal(),

		DB: one.DB, CredentialsProvider: one.CredentialsProvider, TLSConfig: one.TLSConfig, Dialer: one.Dialer,
		DialTimeout: one.DialTimeout, ReadTimeout: one.ReadTimeout, WriteTimeout: one.WriteTimeout,
		DialerRetries: one.DialerRetries, MaxRetries: one.MaxRetries, ContextTimeoutEnabled: true, DisableIdentity: true,
		Protocol: one.Protocol, MaintNotificationsConfig: one.MaintNotificationsConfig,
	}), nil
}

// redisCredentials reads the files anew for each connection. The arguments are what the URL held at the start.
func redisCredentials(cfg *config.Config, urlUser, urlPassword string) func() (user, password string) {
	return func() (string, string) {
		user, password := urlUser, urlPassword
		if current, err := redis.ParseURL(cfg.Reread("REDIS_URL", cfg.RedisURL).Reveal()); err == nil {
			user, password = current.Username, current.Password
		}
		return cmp.Or(cfg.RedisUsername, user), cmp.Or(cfg.Reread("REDIS_PASSWORD", cfg.RedisPassword).Reveal(), password)
	}
}
