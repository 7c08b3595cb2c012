package connect

import (
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/redis/go-redis/v9"

	"example.com/treeline/config"
	"example.com/treeline/internal/testbed"
)

func load(t *testing.T, settings testbed.Settings) *config.Config {
	t.Helper()
	cfg, err := config.Load((&testbed.Deployment{}).Environ(settings))
	testbed.Must(t, err)
	return cfg
}

func newRedis(t *testing.T, settings testbed.Settings) redis.UniversalClient {
	t.Helper()
	client, err := NewRedis(load(t, settings))
	testbed.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestATLSClusterThatAnnouncesIPAddresses(t *testing.T) {
	t.Parallel()
	certificate, port := testbed.NewCertificateFor(t, "localhost"), strconv.Itoa(testbed.FreePort(t))
	node := testbed.NewRedis(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(testbed.FreePort(t)), "--cluster-announce-ip", "127.0.0.1",
		"--tls-cluster", "yes", "--tls-port", port, "--tls-auth-clients", "no",
		"--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile, "--tls-ca-cert-file", certificate.CertFile)
	testbed.Must(t, node.Client.ClusterAddSlotsRange(t.Context(), 0, 16383).Err())
	set := func(host string) error {
		settings := testbed.Settings{"REDIS_URL": "rediss://" + host + ":" + port, "REDIS_CLUSTER": "true", "REDIS_TLS_CA_FILE": certificate.CertFile}
		return newRedis(t, settings).Set(t.Context(), "key", "value", 0).Err()
	}
	testbed.Eventually(t, func() error {
		return testbed.Unless(strings.Contains(node.Client.ClusterInfo(t.Context()).Val(), "cluster_state:ok"), "the cluster is not formed")
	})
	testbed.Must(t, set("localhost"))
	if err := set("127.0.0.1"); !Unauthenticated(err) {
		t.Errorf("a certificate that is not for the URL's host gives %v", err)
	}
}

func TestATLSSentinelThatAnnouncesIPAddresses(t *testing.T) {
	t.Parallel()
	certificate := testbed.NewCertificateFor(t, "localhost")
	port, sentinelPort := strconv.Itoa(testbed.FreePort(t)), strconv.Itoa(testbed.FreePort(t))
	secured := []string{"--tls-auth-clients", "no", "--tls-replication", "yes",
		"--tls-cert-file", certificate.CertFile, "--tls-key-file", certificate.KeyFile, "--tls-ca-cert-file", certificate.CertFile}
	testbed.NewRedis(t, append(secured, "--tls-port", port)...)
	testbed.NewSentinelOf(t, "sentinel monitor main 127.0.0.1 "+port+" 1", append(secured, "--tls-port", sentinelPort)...)
	client := newRedis(t, testbed.Settings{
		"REDIS_URL": "rediss://localhost:" + sentinelPort, "REDIS_SENTINEL_MASTER": "main", "REDIS_TLS_CA_FILE": certificate.CertFile,
	})
	testbed.Must(t, client.Set(t.Context(), "key", "value", 0).Err())
}

func TestRedisPasswordsInFilesAreReadAgain(t *testing.T) {
	t.Parallel()
	for _, variable := range []string{"REDIS_PASSWORD_FILE", "REDIS_URL_FILE"} {
		server := miniredis.RunT(t)
		path := testbed.WriteFile(t)
		rotate := func(password string) {
			server.RequireAuth(password)
			if variable == "REDIS_URL_FILE" {
				password = "redis://:" + password + "@" + server.Addr()
			}
			testbed.Must(t, os.WriteFile(path, []byte(password+"\n"), 0o600))
		}
		rotate("first")
		settings := testbed.Settings{variable: path}
		if variable == "REDIS_PASSWORD_FILE" {
			settings["REDIS_URL"] = "redis://" + server.Addr()
		}
		client := newRedis(t, settings).(*redis.Client)
		testbed.Must(t, client.Conn().Ping(t.Context()).Err()) // this keeps its connection, so the next is a new one
		rotate("second")
		testbed.Must(t, client.Ping(t.Context()).Err())
	}
}

func TestCrossSlotOffersAHashTag(t *testing.T) {
	t.Parallel()
	server := miniredis.RunT(t)
	settings := testbed.Settings{"REDIS_URL": "redis://" + server.Addr()}
	client := newRedis(t, settings)
	testbed.Must(t, client.Ping(t.Context()).Err())
	server.SetError("CROSSSLOT Keys in request don't hash to the same slot")
	message := RedisError(load(t, settings), client.Del(t.Context(), "a", "b").Err()).Error()
	if !strings.Contains(message, "TREELINE_REDIS_CLUSTER=true") || !strings.Contains(message, "TREELINE_REDIS_PREFIX={treeline}") {
		t.Errorf("the message is %s", message)
	}
}
