package connect

import (
	"context"
	"crypto/x509"
	"errors"
	"net"

	"github.com/redis/go-redis/v9"
)

// redisTLSDialer checks each node against the name that it is dialled by. A cluster or a sentinel often announces
// IP addresses, while the certificates are for the name in the settings, so such a node may also have one of names.
func redisTLSDialer(options *redis.Options, names []string) func(ctx context.Context, network, address string) (net.Conn, error) {
	base, timeout := options.TLSConfig, options.DialTimeout
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		dial := func(serverName string) (net.Conn, error) {
			named := base.Clone()
			named.ServerName = serverName
			return redis.NewDialer(&redis.Options{DialTimeout: timeout, TLSConfig: named})(ctx, network, address)
		}
		host, _, _ := net.SplitHostPort(address)
		conn, err := dial(host)
		mismatch, mismatched := errors.AsType[x509.HostnameError](err)
		if !mismatched || net.ParseIP(host) == nil {
			return conn, err
		}
		for _, name := range names {
			if mismatch.Certificate.VerifyHostname(name) == nil {
				return dial(name)
			}
		}
		return nil, err
	}
}
