package config

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"net/url"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/caarlos0/env/v11"
	"github.com/dustin/go-humanize"

	"example.com/treeline/pattern"
)

// Method is the way that vectors are computed.
type Method string

// MethodTree is Tree-SVD for a tracked subset, and MethodNRP is NRP for every node.
const (
	MethodTree Method = "tree"
	MethodNRP  Method = "nrp"
)

// Repeats says what inserting an edge again does to its weight.
type Repeats string

// RepeatsLast keeps the new weight, and RepeatsSum adds it.
const (
	RepeatsLast Repeats = "last"
	RepeatsSum  Repeats = "sum"
)

// SASLMechanism is how a client proves itself to Kafka. It is empty where SASL is not used.
type SASLMechanism string

// The mechanisms, under Kafka's names.
const (
	SASLPlain       SASLMechanism = "PLAIN"
	SASLScramSHA256 SASLMechanism = "SCRAM-SHA-256"
	SASLScramSHA512 SASLMechanism = "SCRAM-SHA-512"
	SASLOAuthBearer SASLMechanism = "OAUTHBEARER"
	SASLAWSMSKIAM   SASLMechanism = "AWS_MSK_IAM"
)

// LogFormat is the form of a log line.
type LogFormat string

// LogText is key=value pairs, and LogJSON one object a line.
const (
	LogText LogFormat = "text"
	LogJSON LogFormat = "json"
)

// StartMode is a rule for where to begin in the input topics when there is no checkpoint.
type StartMode string

// StartComplete is StartEarliest, but refuses a topic that has lost its beginning.
const (
	StartComplete StartMode = "complete"
	StartEarliest StartMode = "earliest"
	StartLatest   StartMode = "latest"
	StartAtTime   StartMode = "time"
)

// StartFrom is where to begin in the input topics when there is no checkpoint.
type StartFrom struct {
	Mode StartMode
	Time time.Time // under StartAtTime
}

// String gives the value as a user would write it.
func (s StartFrom) String() string {
	if s.Mode == StartAtTime {
		return s.Time.Format(time.RFC3339Nano)
	}
	return string(s.Mode)
}

// Bytes is an amount of memory, written as 512MB or 2GiB.
type Bytes int64

// Secret is text that fmt, slog and the encoders do not show. Reveal gives it.
type Secret string

const hidden = "[hidden]"

// Reveal returns the text itself.
func (s Secret) Reveal() string { return string(s) }

// Format hides the text from every verb of fmt.
func (Secret) Format(f fmt.State, _ rune) { _, _ = f.Write([]byte(hidden)) }

// MarshalText hides the text from encoders and slog.
func (Secret) MarshalText() ([]byte, error) { return []byte(hidden), nil }

// RedisAddress is RedisURL without its credentials and options, fit for logs and pages.
func (c *Config) RedisAddress() string {
	u, err := url.Parse(c.RedisURL.Reveal())
	if err != nil {
		return hidden
	}
	return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
}

// parsers replace those of env, whose messages speak of Go and which let NaN and empty items through.
func parsers() map[reflect.Type]env.ParserFunc {
	return map[reflect.Type]env.ParserFunc{
		reflect.TypeFor[bool]():             parseBool,
		reflect.TypeFor[Bytes]():            parseBytes,
		reflect.TypeFor[int]():              parseInt,
		reflect.TypeFor[float64]():          parseFloat,
		reflect.TypeFor[[]string]():         parseList,
		reflect.TypeFor[pattern.List]():     parsePatterns,
		reflect.TypeFor[[]Action]():         parseActions,
		reflect.TypeFor[[]AttributeField](): parseAttributeFields,
		reflect.TypeFor[Neutral]():          parseNeutral,
		reflect.TypeFor[[]UndoAction]():     parseUndoActions,
		reflect.TypeFor[time.Duration]():    parseDuration,
		reflect.TypeFor[StartFrom]():        parseStartFrom,
		reflect.TypeFor[Method]():           oneOf(MethodTree, MethodNRP),
		reflect.TypeFor[Repeats]():          oneOf(RepeatsLast, RepeatsSum),
		reflect.TypeFor[SASLMechanism]():    oneOf(SASLPlain, SASLScramSHA256, SASLScramSHA512, SASLOAuthBearer, SASLAWSMSKIAM),
		reflect.TypeFor[LogFormat]():        oneOf(LogText, LogJSON),
	}
}

func oneOf[T ~string](choices ...T) env.ParserFunc {
	return func(text string) (any, error) {
		for _, choice := range choices {
			if strings.EqualFold(text, string(choice)) {
				return choice, nil
			}
		}
		return nil, fmt.Errorf("must be one of %v", choices)
	}
}

func parseBool(text string) (any, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on", "1":
		return true, nil
	case "false", "no", "off", "0":
		return false, nil
	}
	return nil, errors.New("must be true or false")
}

func parseInt(text string) (any, error) {
	n, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return nil, fmt.Errorf("must be a whole number of at most %d", math.MaxInt32)
	}
	return int(n), nil
}

func parseBytes(text string) (any, error) {
	n, err := humanize.ParseBytes(text)
	if err != nil || n > math.MaxInt64/2 || strings.Contains(text, ",") {
		return nil, errors.New("must be an amount of memory, such as 512MB or 2GiB")
	}
	return Bytes(n), nil
}

func parseFloat(text string) (any, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return nil, errors.New("must be a finite number, such as 0.5 or 1e-5")
	}
	return x, nil
}

func parseList(text string) (any, error) { return splitList(text) }

func splitList(text string) ([]string, error) {
	var items []string
	seen := map[string]bool{}
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" && !seen[item] {
			items = append(items, item)
			seen[item] = true
		}
	}
	if len(items) == 0 {
		return nil, errors.New("must hold at least one item")
	}
	return items, nil
}

func parsePatterns(text string) (any, error) {
	list := pattern.Parse(text)
	if len(list) == 0 {
		return nil, errors.New("must hold at least one pattern")
	}
	return list, nil
}

// parseDuration adds days to Go's units.
func parseDuration(text string) (any, error) {
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text = days + "h"
		scale = 24
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > math.MaxInt64/scale || scale > 1 && strings.IndexAny(text, "hmsun") != len(text)-1 {
		return nil, errors.New("must be a length of time with its unit, such as 500ms, 10s, 1h30m or 30d")
	}
	return d * scale, nil
}

func parseStartFrom(text string) (any, error) {
	if mode, err := oneOf(StartComplete, StartEarliest, StartLatest)(text); err == nil {
		return StartFrom{Mode: mode.(StartMode)}, nil
	}
	for _, layout := range []string{time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return StartFrom{Mode: StartAtTime, Time: t}, nil
		}
	}
	return nil, errors.New("must be complete, earliest, latest, or a time such as 2026-03-01T12:00:00Z")
}

// LogValue lists the variables that the user set, without the secrets.
func (c *Config) LogValue() slog.Value {
	var attrs []slog.Attr
	for _, v := range variablesWith(c.Inputs) {
		if c.IsSet(v.Name) {
			attrs = append(attrs, slog.String(v.Name, c.given[v.Name]))
		}
	}
	return slog.GroupValue(attrs...)
}
