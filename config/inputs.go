package config

import (
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Input is a further input topic, with record settings of its own.
type Input struct {
	Number int    // the n of its variables
	Topic  string `env:"TOPIC"`
	Records
	Nodes
}

// Prefix is what stands between [Prefix] and the name of one of the input's settings.
func (in *Input) Prefix() string { return "INPUT_" + strconv.Itoa(in.Number) + "_" }

// PlainTopics returns the input topics that the plain record settings apply to.
func (c *Config) PlainTopics() []string {
	return slices.DeleteFunc(slices.Clone(c.KafkaTopics), func(topic string) bool {
		return slices.ContainsFunc(c.Inputs, func(in Input) bool { return in.Topic == topic })
	})
}

var inputVariable = regexp.MustCompile(`^` + Prefix + `INPUT_(0|[1-9]\d{0,3})_`)

// inputsIn returns an empty input for each number that a variable has, in order.
func inputsIn(environ map[string]string) []Input {
	numbers := map[int]bool{}
	for name, value := range environ {
		if match := inputVariable.FindStringSubmatch(name); match != nil && value != "" {
			number, _ := strconv.Atoi(match[1])
			numbers[number] = true
		}
	}
	var inputs []Input
	for _, number := range slices.Sorted(maps.Keys(numbers)) {
		inputs = append(inputs, Input{Number: number})
	}
	return inputs
}

// variables lists the input's settings.
func (in *Input) variables() []Variable {
	variables := variablesOf(reflect.TypeFor[Input]())
	for i := range variables {
		variables[i].Name = in.Prefix() + variables[i].Name
	}
	return variables
}

// optionalSettings are those that an input may turn off with "none", where it would inherit them.
var optionalSettings = []string{"WHERE", "ROW_KEY", "DELETED_FIELD", "NEUTRAL_WEIGHT", "ACTIONS", "UNDO_ACTIONS", "IGNORE_ACTIONS", "SRC_PREFIX", "DST_PREFIX"}

// loadInputs reads the further inputs, whose settings default to the plain ones, and adds their topics.
func (c *Config) loadInputs(environ map[string]string, found *problems) error {
	c.Inputs = inputsIn(environ)
	for i := range c.Inputs {
		if err := c.loadInput(&c.Inputs[i], environ, found); err != nil {
			return err
		}
	}
	if len(c.Inputs) > 0 && len(c.KafkaTopics) == 1 && strings.EqualFold(c.KafkaTopics[0], "none") {
		c.KafkaTopics = nil
	}
	if !c.IsSet("KAFKA_TOPICS") {
		c.KafkaTopics = c.PlainTopics()
	}
	for _, in := range c.Inputs {
		name := in.Prefix() + "TOPIC"
		found.need(in.Topic != "", name, "is needed with the input's other settings")
		found.need(isTopicName(in.Topic), name, legalInTopics)
		found.need(!slices.Contains(c.KafkaTopics, in.Topic), name, "is in "+Prefix+"KAFKA_TOPICS or in another input too, and a topic is read once")
		if isTopicName(in.Topic) {
			c.KafkaTopics = append(c.KafkaTopics, in.Topic)
		}
	}
	return nil
}

func (c *Config) loadInput(in *Input, environ map[string]string, found *problems) error {
	own := map[string]string{}
	values := map[string]string{}
	for _, v := range in.variables() {
		name := strings.TrimPrefix(v.Name, in.Prefix())
		value, _ := v.lookUp(environ) // only a secret can fail
		c.given[v.Name], own[name] = value, value
		switch {
		case strings.EqualFold(value, "none") && slices.Contains(optionalSettings, name):
			// It stays unset.
		case value != "":
			values[name] = value
		case found.causes[name] == "":
			values[name] = c.given[name]
		}
	}
	if own["NODE_FIELD"] != "" && own["WHERE"] == "" {
		delete(values, "WHERE") // the plain one is about edges
	}
	if err := parse(in, values, func(name, cause string) { found.add(in.Prefix()+name, cause) }); err != nil {
		return err
	}
	in.preferOwnWords(func(setting string) bool { return own[setting] != "" })
	in.Records.validate(found, in.Prefix())
	in.Nodes.validate(found, in.Prefix())
	return nil
}

// preferOwnWords drops the inherited ops to which the settings that were given leave no meaning.
func (r *Records) preferOwnWords(given func(setting string) bool) {
	var own []string
	for _, list := range r.wordLists() {
		if given(list.setting) {
			own = append(own, list.words...)
		}
	}
	overruled := func(setting, word string) bool { return !given(setting) && hasWord(own, word) }
	r.InsertWords = slices.DeleteFunc(r.InsertWords, func(w string) bool { return overruled("INSERT_WORDS", w) })
	r.DeleteWords = slices.DeleteFunc(r.DeleteWords, func(w string) bool { return overruled("DELETE_WORDS", w) })
	r.IgnoreActions = slices.DeleteFunc(r.IgnoreActions, func(w string) bool { return overruled("IGNORE_ACTIONS", w) })
	r.Actions = slices.DeleteFunc(r.Actions, func(a Action) bool { return overruled("ACTIONS", a.Word) })
	r.UndoActions = slices.DeleteFunc(r.UndoActions, func(u UndoAction) bool {
		return overruled("UNDO_ACTIONS", u.Word) || !given("UNDO_ACTIONS") && !r.inserts(u.Undoes)
	})
}
