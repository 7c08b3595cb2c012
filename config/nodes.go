package config

import (
	"errors"
	"strings"
	"unicode/utf8"

	"example.com/treeline/attribute"
)

// Nodes makes an input's records nodes with their attributes, in the place of edges.
type Nodes struct {
	NodeField       string           `env:"NODE_FIELD"`
	NodePrefix      string           `env:"NODE_PREFIX"`
	AttributeFields []AttributeField `env:"ATTRIBUTE_FIELDS"` // all other fields by default
}

// AttributeField is an attribute's name, and the path or the expression that gives its value.
type AttributeField struct{ Name, Field string }

// parseAttributeFields reads "brand,price=offer.price,in_stock==value.stock > 0". A comma within an expression's
// brackets or quotes is its own.
func parseAttributeFields(text string) (any, error) {
	var fields []AttributeField
	depth, from, quote := 0, 0, byte(0)
	for i := 0; i <= len(text); i++ {
		switch c := (text + ",")[i]; {
		case quote != 0 && i < len(text):
			if c == '\\' && i+1 < len(text) {
				i++
			} else if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth--
		case c == ',' && depth == 0 || i == len(text):
			name, field, isNamed := strings.Cut(text[from:i], "=")
			if !isNamed {
				field = name
			}
			name, field, from = strings.TrimSpace(name), strings.TrimSpace(field), i+1
			if name == "" || field == "" || len(name) > attribute.MaxNameBytes {
				return nil, errors.New("must be fields, each perhaps behind its attribute's name, such as brand,price=offer.price,in_stock==value.stock > 0")
			}
			fields = append(fields, AttributeField{name, field})
		}
	}
	return fields, nil
}

func (n *Nodes) validate(p *problems, prefix string) {
	if n.NodeField == "" {
		p.need(n.NodePrefix == "" && n.AttributeFields == nil, prefix+"NODE_FIELD", "is needed with the input's NODE_PREFIX and ATTRIBUTE_FIELDS")
		return
	}
	validateField(p, prefix+"NODE_FIELD", n.NodeField)
	for _, field := range n.AttributeFields {
		validateField(p, prefix+"ATTRIBUTE_FIELDS", field.Field)
	}
	p.need(utf8.ValidString(n.NodePrefix), prefix+"NODE_PREFIX", "must be UTF-8")
}
