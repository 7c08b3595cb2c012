package service

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"example.com/treeline/config"
)

// settingsField is the field of the meta hash that holds the leader's sharedSettings.
const settingsField = "settings"

// sharedSettings are those that decide what a member would publish, and that a rolling restart may change. The keys are
// the variables' names without the prefix.
type sharedSettings map[string]string

// unstated is what a setting that is left out stands for, if that is not the empty text. These are the values under which
// a member publishes as those of a release that lacks the setting do, so that a rolling upgrade shows no difference.
var unstated = sharedSettings{"LOCAL_DIM": "0", "ATTRIBUTE_DIM": "0", "VECTOR_ATTRIBUTES": "*", "RECOMMEND_REPEATS": "false"}

func sharedSettingsOf(cfg *config.Config) sharedSettings {
	s := sharedSettings{}
	for name, value := range map[string]any{
		"EDGE_TTL": cfg.EdgeTTL, "MAX_TIME_AHEAD": cfg.MaxTimeAhead, "TRACK_MATCH": cfg.TrackMatch, "MAX_TRACKED": cfg.MaxTracked,
		"METHOD": cfg.Method, "DIM": cfg.Dim, "ALPHA": cfg.Alpha, "RMAX": cfg.RMax,
		"PUBLISH_TARGETS": cfg.PublishTargets, "RECOMMEND_K": cfg.RecommendK, "RECOMMEND_MATCH": cfg.RecommendMatch,
		"LOCAL_DIM": cfg.LocalDim, "ATTRIBUTE_DIM": cfg.AttributeDim, "VECTOR_ATTRIBUTES": cfg.VectorAttributes, "RECOMMEND_REPEATS": cfg.RecommendRepeats,
	} {
		s[name] = fmt.Sprint(value)
	}
	s.addRecords("", cfg.Records)
	for _, in := range cfg.Inputs {
		s[in.Prefix()+"TOPIC"] = in.Topic
		s.addRecords(in.Prefix(), in.Records)
		if in.NodeField != "" {
			s.addRecords(in.Prefix(), in.Nodes)
		}
	}
	maps.DeleteFunc(s, func(name, value string) bool { return value == unstated[name] })
	return s
}

func (s sharedSettings) addRecords(prefix string, records any) {
	for field, value := range reflect.ValueOf(records).Fields() {
		if name := field.Tag.Get("env"); name != "" {
			s[prefix+name] = fmt.Sprint(value)
		}
	}
}

func (s sharedSettings) encode() string {
	text, _ := json.Marshal(s)
	return string(text)
}

// settingDiff is one setting that the leader has otherwise.
type settingDiff struct{ name, own, leader string }

// diff compares with the leader's encoded settings, in order of name. It is empty if the leader does not tell them.
func (s sharedSettings) diff(encoded string) (diffs []settingDiff) {
	var leader sharedSettings
	if json.Unmarshal([]byte(encoded), &leader) != nil {
		return nil
	}
	either := maps.Clone(s)
	maps.Copy(either, leader)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		if s[name] != leader[name] {
			diffs = append(diffs, settingDiff{name, cmp.Or(s[name], unstated[name]), cmp.Or(leader[name], unstated[name])})
		}
	}
	return diffs
}

// profile is the same for members that would publish the same nodes of the same graph in the same way.
func (s sharedSettings) profile(topics, subset []string) string {
	text, _ := json.Marshal([]any{s, slices.Sorted(slices.Values(topics)), slices.Sorted(slices.Values(subset))})
	sum := sha256.Sum256(text)
	return fmt.Sprintf("%x", sum[:8])
}
