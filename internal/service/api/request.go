package api

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"example.com/treeline/config"
	"example.com/treeline/event"
	"example.com/treeline/query"
	"example.com/treeline/vectors"
)

// The limits of a request. The tags of its types state them, and a test holds the two together.
const (
	mostBodyBytes = 1 << 20
	mostK         = 1000
	mostIDs       = 1000 // items, ids or pairs
	mostExcluded  = 10000
	// A pattern that fits few nodes is tried on all of them.
	mostPatterns, mostPatternBytes = 16, 256
)

func invalid(field, format string, args ...any) error {
	return refuse(http.StatusBadRequest, field, format, args...)
}

// checked is what the check of a request has read from it.
type checked struct {
	after      vectors.Offsets
	conditions query.Conditions
}

// parse fills in a request and checks it.
func parse[Request any](body []byte, request *Request, check func(*Request) (checked, error), cfg *config.Config) (checked, error) {
	if err := decode(body, request); err != nil {
		return checked{}, err
	}
	c, err := check(request)
	if err != nil {
		return checked{}, err
	}
	for topic, partitions := range c.after {
		if topic == "" || topic != cfg.ControlTopic && !slices.Contains(cfg.KafkaTopics, topic) {
			return checked{}, invalid("after", "this deployment does not read the topic %s", event.Quote(topic))
		}
		for partition, offset := range partitions {
			if partition < 0 || offset < 0 {
				return checked{}, invalid("after", "partitions and offsets must not be negative")
			}
		}
	}
	return c, nil
}

// decode is strict, since a field that was misspelt and passed over would give a wrong answer in silence.
func decode(body []byte, request any) error {
	if !utf8.Valid(body) {
		return invalid("body", "it is not UTF-8")
	}
	if !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{")) {
		return invalid("body", "must be a JSON object")
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	decoder.UseNumber() // a filter may hold a long id
	err := decoder.Decode(request)
	if err == nil {
		if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
			return invalid("body", "must be one JSON object, with nothing after it")
		}
		return nil
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path holds the names of embedded structs, which are no part of the request.
		path := slices.DeleteFunc(strings.Split(wrong.Field, "."), func(name string) bool { return name != strings.ToLower(name) })
		return invalid(cmp.Or(strings.Join(path, "."), "body"), "has a value that should be %s", describe(wrong.Type))
	}
	if quoted, isUnknown := strings.CutPrefix(err.Error(), "json: unknown field "); isUnknown {
		name, _ := strconv.Unquote(quoted)
		return invalid(cmp.Or(fmt.Sprintf("%.60s", name), "body"), "there is no such field")
	}
	return invalid("body", "it is not valid JSON: %v", err)
}

func describe(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number within its limits"
	case reflect.Slice:
		return "a list"
	default:
		return "an object"
	}
}

func checkRecommend(r *vectors.RecommendRequest) (checked, error) {
	return checkList(r.Node, r.Items, &r.Selection, r.After)
}

func checkSimilar(r *vectors.SimilarRequest) (checked, error) {
	if r.Node == "" && len(r.Items) == 0 {
		return checked{}, invalid("node", "is needed, or else items")
	}
	return checkList(r.Node, r.Items, &r.Selection, r.After)
}

func checkVectors(r *vectors.LookupRequest) (checked, error) {
	if r.IDs == nil {
		return checked{}, invalid("ids", "is needed")
	}
	return checked{after: r.After}, checkIDs("ids", r.IDs, mostIDs)
}

func checkPairs(r *vectors.PairsRequest) (checked, error) {
	if r.Pairs == nil {
		return checked{}, invalid("pairs", "is needed")
	}
	err := checkLength("pairs", len(r.Pairs), mostIDs)
	for i := 0; err == nil && i < len(r.Pairs); i++ {
		err = cmp.Or(checkID(r.Pairs[i].Src, "pairs[%d].src", i), checkID(r.Pairs[i].Dst, "pairs[%d].dst", i))
	}
	return checked{after: r.After}, err
}

// checkList is for what the requests for lists and for similar nodes share.
func checkList(node string, items []string, s *vectors.Selection, after vectors.Offsets) (checked, error) {
	conditions, err := query.ConditionsOf(s)
	if err != nil {
		err = invalid("where", "%v", err)
	}
	return checked{after, conditions}, cmp.Or(checkNode(node), checkIDs("items", items, mostIDs), checkSelection(s), err)
}

func checkSelection(s *vectors.Selection) error {
	if s.K != nil && (*s.K < 1 || *s.K > mostK) {
		return invalid("k", "must be from 1 to %d", mostK)
	}
	if slices.ContainsFunc(s.Match, func(pattern string) bool { return pattern == "" || len(pattern) > mostPatternBytes }) {
		return invalid("match", "a pattern must have from 1 to %d bytes", mostPatternBytes)
	}
	return cmp.Or(checkLength("match", len(s.Match), mostPatterns), checkIDs("exclude", s.Exclude, mostExcluded))
}

func checkLength(field string, length, most int) error {
	if length > most {
		return invalid(field, "has %d entries, and the limit is %d", length, most)
	}
	return nil
}

func checkNode(id string) error {
	if id == "" {
		return nil
	}
	return checkID(id, "node")
}

func checkIDs(field string, ids []string, most int) error {
	err := checkLength(field, len(ids), most)
	for i := 0; err == nil && i < len(ids); i++ {
		err = checkID(ids[i], "%s[%d]", field, i)
	}
	return err
}

func checkID(id, fieldFormat string, args ...any) error {
	if err := event.CheckID(id); err != nil {
		return invalid(fmt.Sprintf(fieldFormat, args...), "%v", err)
	}
	return nil
}
