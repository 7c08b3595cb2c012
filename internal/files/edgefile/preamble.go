package edgefile

import (
	"errors"
	"slices"
	"strings"

	"example.com/treeline/config"
)

// preamble is what the comment lines at the top of a file declare.
type preamble struct {
	last       string // may name the columns
	konect     bool   // spaces and tabs may be mixed
	undirected bool
	bipartite  bool // the two ends are numbered apart
	signedOps  bool // the third column is +1 or -1, for insert and delete
	sizeLine   bool // the first row is a matrix's size
}

// isComment knows # and % before a space, or doubled. "#go" may be an id, and is judged by the lines around it.
func (o *Options) isComment(line string) bool {
	if line == "" || line[0] != '#' && line[0] != '%' && line[0] != ' ' && line[0] != '/' {
		return false
	}
	line = strings.TrimLeft(line, " ")
	switch {
	case o.Comments == "none" || line == "":
		return false
	case o.Comments != "":
		return strings.IndexByte(o.Comments, line[0]) >= 0
	case line[0] != '#' && line[0] != '%':
		return strings.HasPrefix(line, "// ")
	}
	return len(line) == 1 || strings.IndexByte(" \t#%", line[1]) >= 0
}

// declaresUndirected knows "Undirected graph", "This is an undirected network" and "directed: false".
func declaresUndirected(comment string) bool {
	words := strings.FieldsFunc(strings.ToLower(comment), func(r rune) bool { return strings.ContainsRune(" \t:=,.", r) })
	words = slices.DeleteFunc(words, func(word string) bool {
		return slices.Contains([]string{"this", "the", "is", "an", "graph", "network", "type"}, word)
	})
	if slices.Contains([]string{"false", "no"}, field(words, 1)) && len(words) == 2 {
		return words[0] == "directed"
	}
	return field(words, 0) == "undirected"
}

// readPreamble passes over empty lines and comments, and reads SNAP's, KONECT's and Matrix Market's.
func readPreamble(l *lines, opts *Options) preamble {
	var p preamble
	for {
		line, ok := l.peek()
		text := strings.TrimLeft(line, "#%/ \t")
		words := strings.Fields(strings.ToLower(text))
		if !ok || strings.TrimSpace(line) != "" && !opts.isComment(line) && (opts.Comments != "" || !isRemark(line, words, l)) {
			return p
		}
		l.next()
		if len(words) == 0 {
			continue
		}
		p.last = text
		switch {
		case declaresUndirected(text):
			p.undirected = true
		case line[0] == '%' && slices.Contains([]string{"asym", "sym", "bip"}, words[0]):
			p.konect, p.undirected, p.bipartite = true, words[0] != "asym", words[0] == "bip"
			p.signedOps = field(words, 1) == "dynamic"
		case words[0] == "matrixmarket":
			p.sizeLine, p.undirected = true, words[len(words)-1] == "symmetric"
		}
	}
}

// isRemark judges a line like "#made today", with no space after its sign. It is a comment if it declares a
// direction, or if its words are not as many as those of the first line that has no sign.
func isRemark(line string, words []string, l *lines) bool {
	hasSign := func(line string) bool { return strings.IndexAny(line, "#%") == 0 }
	if !hasSign(line) || strings.ContainsAny(line, ",;|\t{") {
		return false
	}
	if len(words) < 2 || slices.Contains([]string{"directed", "undirected", "asym", "sym", "bip"}, words[0]) && !hasSign(words[1]) {
		return true
	}
	ahead := l.ahead()
	for range titleRows {
		if next, _ := ahead.next(); strings.TrimSpace(next) != "" && !hasSign(next) {
			next, _, _ = strings.Cut(next, " #")
			return len(strings.Fields(next)) != len(words)
		}
	}
	return false
}

// check refuses a file that the present settings would misread.
func (p preamble) check(cfg *config.Config, opts *Options) error {
	switch {
	case p.bipartite && cfg.SrcPrefix == cfg.DstPrefix:
		return errors.New("the graph is bipartite, so one number is two nodes: keep them apart with " +
			config.Prefix + "SRC_PREFIX and " + config.Prefix + "DST_PREFIX")
	case p.signedOps && opts.Op == "":
		return errors.New("the third column says whether an edge comes or goes: pass --op 3, with " +
			config.Prefix + "INSERT_WORDS=1,+1 and " + config.Prefix + "DELETE_WORDS=-1")
	}
	return nil
}
