package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

func environ(pairs ...string) map[string]string {
	all := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		all[Prefix+name] = value
	}
	return all
}

func load(t *testing.T, pairs ...string) *Config {
	t.Helper()
	c, err := Load(environ(pairs...))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestDefaultsFollowTheNameAndTheMethod(t *testing.T) {
	t.Setenv(Prefix+"DIM", "7") // only the map counts
	c := load(t, "NAME=shop", "METHOD=NRP", "CONTROL_TOPIC=none", "DIM=")
	got := fmt.Sprintln(c.KafkaGroup, c.OutputTopic, c.ControlTopic == "", c.DeadLetterTopic, c.RedisPrefix, c.StateDir, c.Alpha, c.Dim)
	if want := "shop shop-embeddings true shop-dead-letters shop ./shop-state 0.15 128\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if c := Default(); c.Alpha != 0.5 || c.Workers < 1 || !c.Directed || c.IsSet("DIRECTED") || c.StartFrom.Mode != StartComplete {
		t.Errorf("the defaults are %+v", c)
	}
	if c := load(t, "METHOD=nrp", "ALPHA=0.5"); c.Alpha != 0.5 {
		t.Errorf("ALPHA is %v", c.Alpha)
	}
}

func TestValuesAsPeopleTypeThem(t *testing.T) {
	c := load(t, "KAFKA_TOPICS=a, b,,a,", "DIRECTED=No", "DIM= 64\r", "EDGE_TTL=1.5d", "START_FROM=2026-03-01T13:00:00+01:00",
		"KAFKA_TLS_CA_FILE=ca.pem", "LOG_LEVEL=debug", "SRC_PREFIX=user ")
	if !slices.Equal(c.KafkaTopics, []string{"a", "b"}) || c.Directed || c.Dim != 64 || c.EdgeTTL != 36*time.Hour ||
		c.StartFrom.Time.Unix() != 1772366400 || !c.KafkaTLS || c.LogLevel != slog.LevelDebug || c.SrcPrefix != "user " {
		t.Errorf("got %+v", c)
	}
}

func TestAllWrongValuesAreReportedOnceByName(t *testing.T) {
	wrong := []string{
		"DIM=0", "LEAVES=many", "ALPHA=NaN", "RMAX=1", "DELTA=0", "WINDOW_TIME=5", "EDGE_TTL=1h2d", "CHECKPOINT_INTERVAL=-1s", "REPEATS=max",
		"DIRECTED=maybe", "START_FROM=yesterday", "KAFKA_BROKERS=kafka", "KAFKA_TOPICS=edges,a b", "OUTPUT_TOPIC=edges", "REDIS_URL=localhost:6379",
		"DST_FIELD=src", "OP_FIELD=a..b", "DELETE_WORDS=Insert", "HTTP_ADDR=8080", "LOG_LEVEL=loud", "MAX_TRACKED=9999999999",
	}
	_, err := Load(environ(append(wrong, "KAFKA_TLS_CERT_FILE=cert.pem")...))
	var all *Error
	if !errors.As(err, &all) || len(all.Problems) != len(wrong)+1 {
		t.Fatalf("want %d problems, got %v", len(wrong)+1, err)
	}
	for _, pair := range append(wrong, "KAFKA_TLS_KEY_FILE") {
		if name, _, _ := strings.Cut(pair, "="); !strings.Contains(err.Error(), "\n  "+Prefix+name) {
			t.Errorf("%s is not named in %v", name, err)
		}
	}
}

func TestAPushThatCouldNotEndIsRefused(t *testing.T) {
	load(t, "ALPHA=0.001", "RMAX=1e-12")
	for _, pair := range []string{"ALPHA=1e-9", "RMAX=1e-300", "LOCAL_DIM=128", "LOCAL_DIM=-1"} {
		if _, err := Load(environ(pair)); err == nil || !strings.Contains(err.Error(), "must be at least") {
			t.Errorf("%s gave %v", pair, err)
		}
	}
}

func TestSecretsComeFromFilesAndAreNeverShown(t *testing.T) {
	path := filepath.Join(t.TempDir(), "password")
	if err := os.WriteFile(path, []byte(" hunter2\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := load(t, "REDIS_PASSWORD_FILE="+path, "REDIS_URL=redis://me:hunter2@db:6379/1?password=hunter2")
	if c.RedisPassword.Reveal() != " hunter2" || c.RedisAddress() != "redis://db:6379/1" {
		t.Errorf("the password is %q, and the address %s", c.RedisPassword.Reveal(), c.RedisAddress())
	}
	var shown bytes.Buffer
	fmt.Fprintf(&shown, "%v %+v %#v %q", c, c, c, c.RedisURL)
	slog.New(slog.NewJSONHandler(&shown, nil)).Info("", "settings", c, "password", c.RedisPassword)
	if err := json.NewEncoder(&shown).Encode(c); err != nil {
		t.Fatal(err)
	}
	for _, pairs := range [][]string{
		{"REDIS_URL=redis://me:hunter2%zz@db"}, {"REDIS_URL=redis://:1/hunter2@db"}, {"REDIS_URL=redis://:1?hunter2@db"},
		{"KAFKA_SASL_PASSWORD=hunter2"}, {"REDIS_PASSWORD=hunter2", "REDIS_PASSWORD_FILE=" + path}, {"REDIS_PASSWORD_FILE=" + path + ".missing"},
	} {
		_, err := Load(environ(pairs...))
		if fmt.Fprint(&shown, err); err == nil {
			t.Errorf("%v was accepted", pairs)
		}
	}
	if strings.Contains(shown.String(), "hunter2") {
		t.Errorf("a secret shows in %s", &shown)
	}
}

func TestUnknowns(t *testing.T) {
	got := Unknowns(environ("DIMS=1", "BROKERS=x", "redis_url=x", "DIM=1", "REDIS_PASSWORD_FILE=x", "TEST_DATA=x",
		"SERVICE_HOST=10.0.0.1", "REDIS_PORT=tcp://10.0.0.1:6379", "PORT_8080_TCP_ADDR=10.0.0.1", "SERVICE_PORT_HTTP=8080"))
	want := []Unknown{{Prefix + "BROKERS", Prefix + "KAFKA_BROKERS"}, {Prefix + "DIMS", Prefix + "DIM"}, {Prefix + "redis_url", Prefix + "REDIS_URL"}}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheMatchSettingsAreListsOfPatterns(t *testing.T) {
	c, err := Load(map[string]string{Prefix + "TRACK_MATCH": "user:*,item:*", Prefix + "RECOMMEND_MATCH": "item:*, tag:*"})
	if err != nil || !c.TrackMatch.Match("user:1") || !c.TrackMatch.Match("item:1") || !c.RecommendMatch.Match("tag:1") || c.RecommendMatch.Match("user:1") {
		t.Fatalf("got %v and %v", c, err)
	}
}

func TestTheSettingsPageIsInStep(t *testing.T) {
	page, err := os.ReadFile("../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `"+Prefix+"(\\w+)` \\| (?:`([^`]*)`)?").FindAllStringSubmatch(string(page), -1) {
		documented[row[1]] = row[2]
	}
	for _, v := range Variables() {
		if stated, ok := documented[v.Name]; !ok || stated != v.Default {
			t.Errorf("docs/settings.md needs a row for %s%s with the default %q", Prefix, v.Name, v.Default)
		}
		delete(documented, v.Name)
	}
	if len(documented) > 0 {
		t.Errorf("docs/settings.md has rows for what is no setting: %v", documented)
	}
}

func TestAPasswordInAnAddressIsNotShown(t *testing.T) {
	_, err := Load(environ("KAFKA_BROKERS=ann:hunter2@kafka:9092"))
	if err == nil || !strings.Contains(err.Error(), "KAFKA_BROKERS") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}
