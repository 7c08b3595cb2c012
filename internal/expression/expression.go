// Package expression evaluates CEL on JSON records. An expression sees value, key and headers.
package expression

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/cost"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
)

// MaxCost bounds one evaluation, in CEL's units: about one for each operator, and for ten characters of text.
const MaxCost = 1_000_000

// largestValue is the most characters or items that a part of a record can have.
const largestValue = 4 << 20

// Expression is a compiled expression. Any number of goroutines may use it.
type Expression struct {
	// Err says why the text is no expression. Each evaluation then fails with it.
	Err error
	// Fields are the members of value that it names.
	Fields               []string
	UsesKey, UsesHeaders bool

	program cel.Program
	result  *cel.Type
}

var environment = sync.OnceValues(func() (*cel.Env, error) {
	return cel.NewEnv(
		cel.Variable("value", cel.DynType), cel.Variable("key", cel.DynType), cel.Variable("headers", cel.MapType(cel.StringType, cel.DynType)),
		cel.CrossTypeNumericComparisons(true), cel.OptionalTypes(), ext.Strings(), ext.Lists(), ext.Math(), ext.Encoders(), ext.Bindings(),
	)
})

// Compile returns an expression even for a wrong text: see Err. The text may start with =, as a field setting does.
func Compile(text string) *Expression {
	if rest, found := strings.CutPrefix(text, "="); found {
		text = " " + rest // so that columns count as in the setting
	}
	e := new(Expression)
	e.Err = e.compile(text)
	return e
}

// CompileCondition also refuses an expression that can be neither true nor false.
func CompileCondition(text string) *Expression {
	e := Compile(text)
	if e.Err == nil && !e.result.IsAssignableType(cel.BoolType) {
		e.Err = fmt.Errorf("at line 1, column 1: it must be true or false, and is of the type %s", e.result)
	}
	return e
}

func (e *Expression) compile(text string) error {
	env, err := environment()
	if err != nil {
		return err
	}
	checked, issues := env.Compile(text)
	if issues.Err() != nil {
		first := issues.Errors()[0]
		_, snippet, _ := strings.Cut(first.ToDisplayString(common.NewTextSource(text)), "\n")
		return fmt.Errorf("at line %d, column %d: %s\n%s", first.Location.Line(), first.Location.Column()+1, first.Message, snippet)
	}
	e.result = checked.OutputType()
	ast.PreOrderVisit(checked.NativeRep().Expr(), ast.NewExprVisitor(e.noteNames))

	// Counting the cost takes longer than most expressions do, so it is done only where the limit can be reached.
	options := []cel.ProgramOption{cel.CustomDecoratorV2(loosener(checked.NativeRep())), cel.OptimizeRegex(interpreter.MatchesRegexOptimization)}
	estimate, err := env.EstimateCost(checked, recordSizes{})
	switch {
	case err != nil:
		return err
	case estimate.Min > MaxCost:
		return fmt.Errorf("it costs at least %d, and the limit is %d", estimate.Min, MaxCost)
	case estimate.Max > MaxCost:
		options = append(options, cel.CostLimit(MaxCost))
	}
	e.program, err = env.Program(checked, options...)
	return err
}

// noteNames knows value.name, value["name"] and their optional forms.
func (e *Expression) noteNames(node ast.Expr) {
	e.UsesKey = e.UsesKey || node.AsIdent() == "key"
	e.UsesHeaders = e.UsesHeaders || node.AsIdent() == "headers"
	if field := node.AsSelect(); node.Kind() == ast.SelectKind && field.Operand().AsIdent() == "value" {
		e.Fields = append(e.Fields, field.FieldName())
	}
	if args := node.AsCall().Args(); len(args) == 2 {
		for i, arg := range args {
			if name, isText := args[1-i].AsLiteral().(types.String); isText && arg.AsIdent() == "value" {
				e.Fields = append(e.Fields, string(name))
			}
		}
	}
}

type recordSizes struct{}

func (recordSizes) EstimateSize(cost.AstNode) *cost.SizeEstimate {
	return &cost.SizeEstimate{Max: largestValue}
}

func (recordSizes) EstimateCallCost(string, string, *cost.AstNode, []cost.AstNode) *cost.CallEstimate {
	return nil
}

func (e *Expression) eval(s *Scope) (ref.Val, error) {
	if e.Err != nil {
		return nil, e.Err
	}
	result, _, err := e.program.Eval(s)
	switch {
	case err == nil:
		return result, nil
	case errors.As(err, new(interpreter.EvalCancelledError)):
		return nil, fmt.Errorf("it passed the cost limit of %d", MaxCost)
	case strings.HasPrefix(err.Error(), "no such key"):
		return nil, fmt.Errorf("%.100s (has() tests for a field that may be missing)", err.Error())
	}
	return nil, fmt.Errorf("%.100s", err.Error())
}

// Test evaluates a condition.
func (e *Expression) Test(s *Scope) (bool, error) {
	result, err := e.eval(s)
	if err != nil {
		return false, err
	}
	verdict, isBool := convert(result, types.True).(types.Bool)
	if !isBool {
		return false, fmt.Errorf("it must be true or false, and is of the type %s", result.Type().TypeName())
	}
	return bool(verdict), nil
}

// JSON evaluates the expression, and writes the result as JSON.
func (e *Expression) JSON(s *Scope) (string, error) {
	result, err := e.eval(s)
	if err == nil {
		s.buffer, err = appendJSON(s.buffer[:0], result)
	}
	if err != nil {
		return "", err
	}
	return string(s.buffer), nil
}
