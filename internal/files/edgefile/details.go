package edgefile

import (
	"fmt"
	"regexp"
	"strings"
	"sync"

	"example.com/treeline/codec"
	"example.com/treeline/config"
	"example.com/treeline/event"
)

// attributeWeight finds the weight in networkx's {'weight': 2.5} or {'weight': np.float64(2.5)}.
var attributeWeight = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`['"]weight['"]: *(?:[\w.]+\()?([^,})]*)`)
})

// readDetails reads what a row holds besides its ends.
func (t *table) readDetails(fields []string, e *event.Event) (err error) {
	if text := field(fields, t.at.op); text != "" {
		action, err := t.ops.Parse(text)
		if err != nil {
			return fmt.Errorf("%w, or pass --op none", err)
		}
		e.Op = action.Op
	} else if t.opts.NeedOp {
		return fmt.Errorf("column %s is empty or missing in %s", t.opts.Op, list(fields))
	}
	if t.at.deleted != absent && codec.IsSet(field(fields, t.at.deleted)) {
		e.Op = event.Delete
	}
	weight := field(fields, t.at.weight)
	if last := fields[len(fields)-1]; len(fields) == 3 && len(last) > 2 && last[0] == '{' && t.at.weight == absent && t.opts.Weight != none {
		weight = field(attributeWeight().FindStringSubmatch(last), 1)
	}
	if e.Op == event.Delete {
		e.Weight = 0
	} else if weight != "" {
		if e.Weight, err = t.parseWeight(weight); err != nil {
			return fmt.Errorf("%w (--weight none ignores weights)", err)
		}
	}
	if text := field(fields, t.at.time); text != "" {
		if e.Time, err = codec.ParseTime(text); err != nil {
			return fmt.Errorf("%w (--time none ignores times)", err)
		}
	}
	if text := field(fields, t.at.direction); text != "" && !strings.EqualFold(text, t.direction) && !t.cfg.IsSet("DIRECTED") {
		return fmt.Errorf("this edge is %s, and the first is %s: set %sDIRECTED to read all one way", event.Quote(text), event.Quote(t.direction), config.Prefix)
	}
	return nil
}

// parseWeight takes a decimal comma where it cannot be a mark between thousands.
func (t *table) parseWeight(text string) (float64, error) {
	switch {
	case t.decimalComma && strings.Contains(text, "."):
		return 0, fmt.Errorf("the weight %s has a point, in a file with decimal commas", event.Quote(text))
	case !hasDecimalComma(text):
	case mayGroupThousands(text) && !t.decimalComma:
		return 0, fmt.Errorf("the comma in the weight %s may mark thousands or decimals: remove it, or pass --decimal-comma", event.Quote(text))
	default:
		text = strings.Replace(text, ",", ".", 1)
	}
	return codec.ParseWeight(text)
}

func hasDecimalComma(text string) bool {
	whole, fraction, ok := strings.Cut(text, ",")
	return ok && isInteger(whole) && isNumber(fraction) && !strings.Contains(fraction, ".")
}

func mayGroupThousands(text string) bool {
	whole, fraction, _ := strings.Cut(text, ",")
	return len(fraction) == 3 && len(whole) <= 3 && whole != "0"
}
