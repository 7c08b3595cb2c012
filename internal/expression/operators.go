package expression

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
	"github.com/tidwall/gjson"
)

// CEL's operators want two values of one type. But a CSV file has only text, and JSON writes the price 3.0 as 3.
// So that one expression means the same for all of them, an operand is first converted to the other's type.

type operator func(a, b ref.Val) ref.Val

var looseOperators = map[string]operator{
	operators.Equals:        equal,
	operators.NotEquals:     func(a, b ref.Val) ref.Val { return types.Bool(equal(a, b) != types.True) },
	operators.In:            contains,
	operators.Less:          comparison(func(order types.Int) bool { return order < 0 }),
	operators.LessEquals:    comparison(func(order types.Int) bool { return order <= 0 }),
	operators.Greater:       comparison(func(order types.Int) bool { return order > 0 }),
	operators.GreaterEquals: comparison(func(order types.Int) bool { return order >= 0 }),
	operators.Add:           add,
	operators.Subtract:      arithmetic(traits.Subtractor.Subtract),
	operators.Multiply:      arithmetic(traits.Multiplier.Multiply),
	operators.Divide:        quotient,
	operators.Modulo:        remainder,
}

// costliest has what an operator is charged as where its operands' types are not known beforehand.
var costliest = map[string]string{operators.In: overloads.InList, operators.Add: overloads.AddString}

// conversions go by a value's type when it is converted, which after a loose operator may not be the checked one.
var conversions = map[string]ref.Type{overloads.TypeConvertInt: types.IntType, overloads.TypeConvertDouble: types.DoubleType}

// isData reports whether a node is a part of a record, or arithmetic on one, so that its 3 may stand for 3.0.
func isData(checked *ast.AST, node ast.Expr) bool {
	if checked.GetType(node.ID()) == types.DynType {
		return true
	}
	call := node.AsCall()
	return looseOperators[call.FunctionName()] != nil && slices.ContainsFunc(call.Args(), func(arg ast.Expr) bool { return isData(checked, arg) })
}

// loosener returns what replaces the operators of one expression.
func loosener(checked *ast.AST) interpreter.InterpretableDecoratorV2 {
	dividesData := map[int64]bool{}
	ast.PreOrderVisit(checked.Expr(), ast.NewExprVisitor(func(node ast.Expr) {
		dividesData[node.ID()] = node.AsCall().FunctionName() == operators.Divide && isData(checked, node)
	}))
	return func(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		return loosen(step, dividesData[step.ID()])
	}
}

func loosen(step interpreter.InterpretableV2, dividesData bool) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall {
		return step, nil
	}
	if to := conversions[call.Function()]; to != nil {
		return interpreter.NewCall(call.ID(), call.Function(), call.OverloadID(), call.Args(), func(args ...ref.Val) ref.Val { return args[0].ConvertToType(to) }), nil
	}
	apply, overload := looseOperators[call.Function()], cmp.Or(call.OverloadID(), costliest[call.Function()])
	if apply == nil {
		return step, nil
	}
	if dividesData {
		apply = divideExactly
	}
	return interpreter.NewCall(call.ID(), call.Function(), overload, call.Args(), func(args ...ref.Val) ref.Val { return apply(args[0], args[1]) }), nil
}

// The words are those of databases' exports.
var (
	truths = map[string]types.Bool{"true": true, "t": true, "yes": true, "y": true, "1": true, "false": false, "f": false, "no": false, "n": false, "0": false}
	nulls  = []string{"", `\N`, "NULL", "null"}
)

// convert reads text as the number, boolean or null that other is, if it spells one.
func convert(value, other ref.Val) ref.Val {
	text, isText := value.(types.String)
	if !isText {
		return value
	}
	switch other.(type) {
	case types.Int, types.Uint, types.Double:
		return number(string(text))
	case types.Bool:
		if truth, found := truths[strings.ToLower(string(text))]; found {
			return truth
		}
	case types.Null:
		if slices.Contains(nulls, string(text)) {
			return other
		}
	}
	return value
}

func equal(a, b ref.Val) ref.Val { return types.Equal(convert(a, b), convert(b, a)) }

func contains(item, container ref.Val) ref.Val {
	switch container := container.(type) {
	case traits.Lister:
		for i := range container.Size().(types.Int) {
			if equal(item, container.Get(i)) == types.True {
				return types.True
			}
		}
		return types.False
	case traits.Container:
		return container.Contains(item)
	}
	return mismatch(item, container)
}

func mismatch(a, b ref.Val) ref.Val {
	return types.NewErr("no such overload for the %s %.20q and the %s %.20q", a.Type().TypeName(), fmt.Sprint(a), b.Type().TypeName(), fmt.Sprint(b))
}

func binary[T any](method func(T, ref.Val) ref.Val) operator {
	return func(a, b ref.Val) ref.Val {
		x, y := convert(a, b), convert(b, a)
		if whole, isInt := x.(types.Int); isInt && y.Type() == types.DoubleType {
			x = types.Double(whole)
		}
		if whole, isInt := y.(types.Int); isInt && x.Type() == types.DoubleType {
			y = types.Double(whole)
		}
		if operand, fits := x.(T); fits {
			if result := method(operand, y); !types.IsError(result) || x.Type() == y.Type() {
				return result
			}
		}
		return mismatch(a, b)
	}
}

// arithmetic is an operator that text does not have, so that two texts are read as numbers too.
func arithmetic[T any](method func(T, ref.Val) ref.Val) operator {
	apply := binary(method)
	return func(a, b ref.Val) ref.Val { return apply(convert(a, types.IntZero), b) }
}

// spellNumbers reports whether both are texts, and could be numbers in JSON.
func spellNumbers(a, b ref.Val) bool {
	spells := func(value ref.Val) bool {
		text, isText := value.(types.String)
		return isText && gjson.Parse(string(text)).Type == gjson.Number && gjson.Valid(string(text))
	}
	return spells(a) && spells(b)
}

var sum, quotient, remainder = binary(traits.Adder.Add), arithmetic(traits.Divider.Divide), arithmetic(traits.Modder.Modulo)

func add(a, b ref.Val) ref.Val {
	if spellNumbers(a, b) {
		return types.NewErr("+ may add or join the texts %.12q and %.12q: use double(), or [a, b].join()", a.Value(), b.Value())
	}
	return sum(a, b)
}

// divideExactly gives a fraction where two integers leave a remainder.
func divideExactly(a, b ref.Val) ref.Val {
	if rest, isInt := remainder(a, b).(types.Int); isInt && rest != 0 {
		a = convert(a, rest).ConvertToType(types.DoubleType)
	}
	return quotient(a, b)
}

func comparison(holds func(order types.Int) bool) operator {
	compare := binary(func(a traits.Comparer, b ref.Val) ref.Val {
		result := a.Compare(b)
		if order, isOrder := result.(types.Int); isOrder {
			return types.Bool(holds(order))
		}
		return result
	})
	return func(a, b ref.Val) ref.Val {
		if spellNumbers(a, b) {
			a = convert(a, types.IntZero)
		}
		return compare(a, b)
	}
}
