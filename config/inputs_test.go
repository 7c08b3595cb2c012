package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestAnInputsSettingsDefaultToThePlainOnes(t *testing.T) {
	c := load(t, "KAFKA_TOPICS=likes", "SRC_FIELD=user", "SRC_PREFIX=user:", "DST_PREFIX=item:", "ACTIONS=view, cart:add:2.5,like:3", "UNDO_ACTIONS=unlike:like",
		"INPUT_0_TOPIC=follows", "INPUT_0_DST_FIELD=followee", "INPUT_0_DST_PREFIX=user:", "INPUT_0_ACTIONS=none",
		"INPUT_2_TOPIC=old", "INPUT_2_INSERT_WORDS=view", "INPUT_2_SRC_PREFIX=none")
	got := fmt.Sprint(c.KafkaTopics, c.PlainTopics(), c.Actions)
	for _, in := range c.Inputs {
		got += fmt.Sprintf(" | %s %s%s %s%s %v %v", in.Topic, in.SrcPrefix, in.SrcField, in.DstPrefix, in.DstField, in.Actions, in.UndoActions)
	}
	want := "[likes follows old] [likes] [{view 1} {cart:add 2.5} {like 3}] | follows user:user user:followee [] []" +
		" | old user item:dst [{cart:add 2.5} {like 3}] [{unlike like}]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	for pairs, want := range map[string]string{"INPUT_0_TOPIC=a": "[edges a]", "INPUT_0_TOPIC=edges": "[edges]", "INPUT_0_TOPIC=a KAFKA_TOPICS=none": "[a]"} {
		if got := fmt.Sprint(load(t, strings.Fields(pairs)...).KafkaTopics); got != want {
			t.Errorf("%s reads %s", pairs, got)
		}
	}
	load(t, "ACTIONS=insert:2")
}

func TestWrongActionsAndInputsAreNamed(t *testing.T) {
	for pairs, name := range map[string]string{
		"NEUTRAL_WEIGHT=NaN":                   "NEUTRAL_WEIGHT",
		"ACTIONS=like:Inf":                     "ACTIONS",
		"ACTIONS=like:x,buy:1":                 "ACTIONS",
		"ACTIONS=like:1,Like:2":                "ACTIONS",
		"ACTIONS=like:1 INSERT_WORDS=like":     "ACTIONS",
		"ACTIONS=like:1 IGNORE_ACTIONS=like":   "IGNORE_ACTIONS",
		"ACTIONS=like:1 UNDO_ACTIONS=unlike":   "UNDO_ACTIONS",
		"ACTIONS=like:1 UNDO_ACTIONS=sell:buy": "UNDO_ACTIONS",
		"INPUT_0_SRC_FIELD=a":                  "INPUT_0_TOPIC",
		"INPUT_0_TOPIC=a KAFKA_TOPICS=a":       "INPUT_0_TOPIC",
		"INPUT_0_TOPIC=a INPUT_1_TOPIC=a":      "INPUT_1_TOPIC",
		"INPUT_0_TOPIC=a INPUT_0_KEYED_ROWS=2": "INPUT_0_KEYED_ROWS",
		"INPUT_0_TOPIC=a INPUT_0_OP_FIELD=src": "INPUT_0_OP_FIELD",
		"INPUT_0_TOPIC=treeline-control":       "CONTROL_TOPIC",
	} {
		_, err := Load(environ(strings.Fields(pairs)...))
		wrong, ok := errors.AsType[*Error](err)
		if !ok || len(wrong.Problems) != 1 || !strings.HasPrefix(wrong.Problems[0], Prefix+name) {
			t.Errorf("%s gave %v", pairs, err)
		}
	}
	got := Unknowns(environ("INPUT_3_TOPIC=a", "INPUT_3_SRC_FEILD=b"))
	if !slices.Equal(got, []Unknown{{Prefix + "INPUT_3_SRC_FEILD", Prefix + "INPUT_3_SRC_FIELD"}}) {
		t.Errorf("the unknown variables are %v", got)
	}
}
