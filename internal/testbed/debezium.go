package testbed

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// Postgres is a server with logical replication. Its database "app" belongs to the user "debezium", who needs no password.
type Postgres struct {
	Port string
	t    testing.TB
}

// NewPostgres starts one.
func NewPostgres(t testing.TB) *Postgres {
	t.Helper()
	p := &Postgres{Port: strconv.Itoa(FreePort(t)), t: t}
	data, err := os.MkdirTemp("", "postgres") // another user cannot enter t.TempDir
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(data) })
	var user *syscall.Credential
	if os.Geteuid() == 0 { // Postgres refuses to run as root
		const nobody = 65534
		user = &syscall.Credential{Uid: nobody, Gid: nobody}
		Must(t, os.Chown(data, nobody, nobody))
	}
	programs, err := filepath.EvalSymlinks(fetched(t, "postgres/bin"))
	Must(t, err)
	command := func(program string, args ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, program), args...)
		cmd.Dir, cmd.SysProcAttr = data, &syscall.SysProcAttr{Credential: user}
		return cmd
	}
	run(t, command("initdb", "--pgdata", data, "--username", "debezium", "--auth", "trust", "--no-sync", "--no-locale", "--encoding", "UTF8"))
	server := startServer(t, "Postgres", func() *exec.Cmd {
		return command("postgres", "-D", data, "-h", "127.0.0.1", "-p", p.Port, "-k", "", "-F", "-c", "wal_level=logical")
	})
	t.Cleanup(func() { server.end(syscall.SIGQUIT) }) // this ends its children too
	server.await(t, func() error { return p.psql("postgres", "CREATE DATABASE app").Run() })
	return p
}

func (p *Postgres) psql(database, sql string) *exec.Cmd {
	return exec.Command(fetched(p.t, "postgres/bin/psql"), "-XqAt", "-v", "ON_ERROR_STOP=1", "-h", "127.0.0.1", "-p", p.Port, "-U", "debezium", "-d", database, "-c", sql)
}

// SQL runs statements in one transaction, and returns the rows: one a line, with | between the columns.
func (p *Postgres) SQL(sql string) string {
	p.t.Helper()
	return strings.TrimSpace(run(p.t, p.psql("app", sql)))
}

// Connect is a Kafka Connect worker that has Debezium's Postgres connector.
type Connect struct {
	*Server
	addr string
}

// NewConnect starts a standalone worker, and does not wait for it.
func NewConnect(t testing.TB, kafka *ApacheKafka) *Connect {
	c := &Connect{addr: Loopback(FreePort(t))}
	plugins := t.TempDir()
	Must(t, os.Symlink(fetched(t, "debezium"), filepath.Join(plugins, "debezium")))
	properties := WriteFile(t, "bootstrap.servers="+kafka.Addrs(), "listeners=http://"+c.addr,
		"plugin.path="+plugins, "plugin.discovery=service_load", "offset.storage.file.filename="+filepath.Join(t.TempDir(), "offsets"),
		"key.converter=org.apache.kafka.connect.json.JsonConverter", "value.converter=org.apache.kafka.connect.json.JsonConverter",
		"value.converter.replace.null.with.default=false")
	c.Server = startServer(t, "Kafka Connect", func() *exec.Cmd { return java(t, "org.apache.kafka.connect.cli.ConnectStandalone", properties) })
	return c
}

// Register starts a connector with this configuration, but for the server's address. A standalone worker forgets its
// connectors when it ends, and keeps their offsets.
func (c *Connect) Register(name string, config map[string]string, postgres *Postgres) {
	c.t.Helper()
	config = maps.Clone(config)
	config["database.hostname"], config["database.port"] = "127.0.0.1", postgres.Port
	c.await(c.t, func() error { return c.Call(http.MethodPut, "/connectors/"+name+"/config", config) })
}

// Call makes a request of Connect's REST API.
func (c *Connect) Call(method, path string, body any) error {
	text, err := json.Marshal(body)
	Must(c.t, err)
	request, err := http.NewRequestWithContext(c.t.Context(), method, "http://"+c.addr+path, bytes.NewReader(text))
	Must(c.t, err)
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s %s", method, path, response.Status, answer)
	}
	return err
}
