package expression

import (
	"cmp"
	"fmt"
	"strconv"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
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
	operators.Add:           binary(traits.Adder.Add),
	operators.Subtract:      arithmetic(traits.Subtractor.Subtract),
	operators.Multiply:      arithmetic(traits.Multiplier.Multiply),
	operators.Divide:        arithmetic(traits.Divider.Divide),
	operators.Modulo:        arithmetic(traits.Modder.Modulo),
}

// costliest has what an operator is charged as where its operands' types are not known beforehand.
var costliest = map[string]string{operators.In: overloads.InList, operators.Add: overloads.AddString}

func loosen(step interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	call, isCall := step.(interpreter.InterpretableCall)
	if !isCall || looseOperators[call.Function()] == nil {
		return step, nil
	}
	apply, overload := looseOperators[call.Function()], cmp.Or(call.OverloadID(), costliest[call.Function()])
	return interpreter.NewCall(call.ID(), call.Function(), overload, call.Args(), func(args ...ref.Val) ref.Val { return apply(args[0], args[1]) }), nil
}

// convert reads text as the number, boolean or null that other is, if it spells one. Empty text spells null.
func convert(value, other ref.Val) ref.Val {
	text, isText := value.(types.String)
	if !isText {
		return value
	}
	switch other.(type) {
	case types.Int, types.Uint, types.Double:
		return number(string(text))
	case types.Bool:
		if truth, err := strconv.ParseBool(string(text)); err == nil {
			return types.Bool(truth)
		}
	case types.Null:
		if text == "" {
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

func comparison(holds func(order types.Int) bool) operator {
	return binary(func(a traits.Comparer, b ref.Val) ref.Val {
		result := a.Compare(b)
		if order, isOrder := result.(types.Int); isOrder {
			return types.Bool(holds(order))
		}
		return result
	})
}
