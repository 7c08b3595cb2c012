package connect

import (
	"cmp"
	"fmt"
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
	one.Username = cmp.Or(cfg.RedisUsername, one.Username)
	one.Password = cmp.Or(cfg.RedisPassword.Reveal(), one.Password)
	one.ContextTimeoutEnabled = true
	one.DialerRetries, one.MaxRetries = 1, cmp.Or(one.MaxRetries, 1) // callers retry, and report the cause meanwhile
	one.DisableIdentity = true
	one.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	if one.TLSConfig != nil {
		skipVerify := one.TLSConfig.InsecureSkipVerify
		// This leaves ServerName empty, so that each node is checked against the name that it is dialled by.
		if one.TLSConfig, err = tlsConfig("REDIS", cfg.RedisTLSCAFile, cfg.RedisTLSCertFile, cfg.RedisTLSKeyFile); err != nil {
			return nil, err
		}
		one.TLSConfig.InsecureSkipVerify = skipVerify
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

		DB: one.DB, Username: one.Username, Password: one.Password, TLSConfig: one.TLSConfig,
		DialTimeout: one.DialTimeout, ReadTimeout: one.ReadTimeout, WriteTimeout: one.WriteTimeout,
		DialerRetries: one.DialerRetries, MaxRetries: one.MaxRetries, ContextTimeoutEnabled: true, DisableIdentity: true,
		Protocol: one.Protocol, MaintNotificationsConfig: one.MaintNotificationsConfig,
	}), nil
}
