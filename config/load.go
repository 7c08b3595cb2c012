package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"reflect"
	"strings"

	"github.com/caarlos0/env/v11"

	"example.com/treeline/internal/compute/pool"
)

const fileSuffix = "_FILE"

// Variable describes one setting.
type Variable struct {
	Name    string // without Prefix
	Default string
	Secret  bool // it may also come from the file that Name_FILE names
}

// Variables lists every setting, but for those of the further inputs.
func Variables() []Variable { return variablesOf(reflect.TypeFor[Config]()) }

// variablesWith adds those of some further inputs.
func variablesWith(inputs []Input) []Variable {
	all := Variables()
	for i := range inputs {
		all = append(all, inputs[i].variables()...)
	}
	return all
}

func variablesOf(settings reflect.Type) []Variable {
	var all []Variable
	for _, field := range reflect.VisibleFields(settings) {
		if name := field.Tag.Get("env"); name != "" && name != "-" {
			all = append(all, Variable{name, field.Tag.Get("envDefault"), field.Type == reflect.TypeFor[Secret]()})
		}
	}
	return all
}

// Error lists every wrong value, each with the name of its variable.
type Error struct{ Problems []string }

func (e *Error) Error() string { return "wrong settings:\n  " + strings.Join(e.Problems, "\n  ") }

// Environ returns the environment of the process in the form that [Load] takes.
func Environ() map[string]string { return env.ToMap(os.Environ()) }

// Default returns the settings of an empty environment.
func Default() *Config { return env.Must(Load(nil)) }

// Load reads the settings from variables under their full names, such as TREELINE_DIM. An empty variable
// counts as unset. The error is an [*Error].
func Load(environ map[string]string) (*Config, error) {
	c := &Config{given: map[string]string{}, secretFiles: map[string]string{}}
	found := problems{config: c, causes: map[string]string{}}
	variables := Variables()
	values := map[string]string{}
	for _, v := range variables {
		value, err := v.lookUp(environ)
		if err != nil {
			found.add(v.Name, err.Error())
		}
		values[v.Name], c.given[v.Name] = value, value
		if v.Secret && value != "" {
			c.given[v.Name] = hidden
			c.secretFiles[v.Name] = environ[Prefix+v.Name+fileSuffix]
		}
	}
	name := cmp.Or(values["NAME"], "treeline")
	for _, v := range variables {
		values[v.Name] = cmp.Or(values[v.Name], strings.ReplaceAll(v.Default, "<name>", name))
	}

	if err := parse(c, values, found.add); err != nil {
		return nil, err
	}
	if err := c.loadInputs(environ, &found); err != nil {
		return nil, err
	}
	c.derive()
	c.validate(&found)
	if err := found.report(); err != nil {
		return nil, err
	}
	return c, nil
}

// parse fills a struct from values by the names of their variables, and reports each wrong one.
func parse(settings any, values map[string]string, wrong func(name, cause string)) error {
	var failed env.AggregateError
	errors.As(env.ParseWithOptions(settings, env.Options{Environment: values, FuncMap: parsers()}), &failed)
	for _, err := range failed.Errors {
		fault, ok := errors.AsType[env.ParseError](err)
		if !ok {
			return err
		}
		field, _ := reflect.TypeOf(settings).Elem().FieldByName(fault.Name)
		wrong(field.Tag.Get("env"), fault.Err.Error())
	}
	return nil
}

// lookUp returns the variable's text. Spaces around it are a slip, except in a secret or an id's prefix.
func (v Variable) lookUp(environ map[string]string) (string, error) {
	value := environ[Prefix+v.Name]
	if !v.Secret {
		if strings.HasSuffix(v.Name, "SRC_PREFIX") || strings.HasSuffix(v.Name, "DST_PREFIX") || strings.HasSuffix(v.Name, "NODE_PREFIX") {
			return value, nil
		}
		return strings.TrimSpace(value), nil
	}
	path := environ[Prefix+v.Name+fileSuffix]
	if path == "" {
		return value, nil
	}
	if value != "" {
		return "", fmt.Errorf("is set, and so is %s: keep one", Prefix+v.Name+fileSuffix)
	}
	value, err := readSecret(path)
	if err != nil {
		return "", fmt.Errorf("cannot be read from %s: %w", Prefix+v.Name+fileSuffix, err)
	}
	if value == "" {
		return "", fmt.Errorf("is missing: the file in %s is empty", Prefix+v.Name+fileSuffix)
	}
	return value, nil
}

// derive fills in what depends on other settings or on the machine.
func (c *Config) derive() {
	for _, topic := range []*string{&c.OutputTopic, &c.ControlTopic, &c.DeadLetterTopic} {
		if strings.EqualFold(*topic, "none") {
			*topic = ""
		}
	}
	if c.Method == MethodNRP && !c.IsSet("ALPHA") {
		c.Alpha = NRPAlpha
	}
	if !c.IsSet("DIM") {
		c.Dim += max(0, min(c.AttributeDim, mostDim-c.Dim))
	}
	switch ofEdges := c.Dim - c.AttributeDim; {
	case c.Method == MethodNRP:
		c.LocalDim = 0
	case !c.IsSet("LOCAL_DIM") && ofEdges >= 32: // a block of a few values is mostly noise
		c.LocalDim = ofEdges * 5 / 16
	}
	if !c.IsSet("MAX_TRACKED") {
		c.MaxTracked = math.MaxInt32
	}
	if !c.IsSet("WORKERS") {
		c.Workers = pool.Pool{}.Size()
	}
	if !c.IsSet("KAFKA_TLS") {
		c.KafkaTLS = c.KafkaTLSCAFile+c.KafkaTLSCertFile+c.KafkaTLSKeyFile != "" || c.KafkaSASLMechanism == SASLAWSMSKIAM
	}
}
