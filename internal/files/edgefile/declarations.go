package edgefile

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// declarations are what a file says of itself, in the comments at its top or in its header.
type declarations struct {
	format      string // KONECT or Matrix Market, whose rows have no header and blanks between their fields
	lastComment string // may name the columns
	undirected  bool
	twoKinds    string // if the two ends are different kinds of node, their names
	// The columns that the format fixes, from 1, or 0.
	op, weight, time int
}

// isComment knows # and % before a space, or doubled. "#go" may be an id, and is judged by the lines around it.
func (t *table) isComment(line string) bool {
	if line == "" || line[0] != '#' && line[0] != '%' && line[0] != ' ' && line[0] != '/' {
		return false
	}
	line = strings.TrimLeft(line, " ")
	switch {
	case t.comments == "none" || line == "":
		return false
	case t.comments != "":
		return strings.IndexByte(t.comments, line[0]) >= 0
	case !hasCommentSign(line):
		return strings.HasPrefix(line, "// ")
	}
	return len(line) == 1 || strings.IndexByte(" \t#%", line[1]) >= 0
}

func hasCommentSign(text string) bool { return text != "" && (text[0] == '#' || text[0] == '%') }

// isTopComment judges a line at the top like "#made today", with no space after its sign. It is a comment if it
// declares something, or if its words are not as many as those of the first line that has no sign.
func (t *table) isTopComment(line string, words []string) bool {
	if !hasCommentSign(line) || strings.ContainsAny(line, ",;|\t{") {
		return false
	}
	if len(words) < 2 || slices.Contains([]string{"directed", "undirected", "asym", "sym", "bip"}, words[0]) && !hasCommentSign(words[1]) {
		return true
	}
	ahead := t.ahead(sampleBytes)
	for range titleRows {
		if next, _ := ahead.next(); strings.TrimSpace(next) != "" && !hasCommentSign(next) {
			next, _, _ = strings.Cut(next, " #")
			return len(strings.Fields(next)) != len(words)
		}
	}
	return false
}

// saysUndirected knows "Undirected graph", "This is an undirected network" and "directed: false".
var saysUndirected = pattern(`(?i)^((this|the|is|an|graph|network|type)[\s:=,.]+)*(undirected([\s:=,.]|$)|directed[\s:=]+(false|no)\W*$)`)
var deniesUndirected = pattern(`(?i)undirected( graph| network)?[\s:=]+(false|no)\W*$`)

// pattern compiles a regular expression when it is first used, so that other commands do not pay for it.
func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// readDeclarations passes over empty lines and comments, and reads SNAP's, KONECT's and Matrix Market's.
func (t *table) readDeclarations() (d declarations) {
	for {
		line, ok := t.peek()
		text := strings.TrimLeft(line, "#%/ \t")
		words := strings.Fields(strings.ToLower(text))
		isComment := t.isComment(line) || t.comments == "" && t.isTopComment(line, words)
		if !ok || strings.TrimSpace(line) != "" && !isComment {
			if d.format == "Matrix Market" {
				d.readMatrixSize(&t.lines)
			}
			return d
		}
		t.next()
		if len(words) == 0 {
			continue
		}
		d.lastComment = text
		switch {
		case saysUndirected().MatchString(text) && !deniesUndirected().MatchString(text):
			d.undirected = true
		case line[0] == '%' && slices.Contains([]string{"asym", "sym", "bip"}, words[0]):
			d.readKONECT(words[0], field(words, 1))
		case words[0] == "matrixmarket":
			d.format, d.undirected = "Matrix Market", words[len(words)-1] == "symmetric"
			if slices.Contains([]string{"real", "double", "integer"}, field(words, 3)) {
				d.weight = 3
			}
		}
	}
}

// readKONECT follows KONECT's rows: two ends, a weight or a number of parallel edges, and a time.
func (d *declarations) readKONECT(shape, weights string) {
	d.format, d.undirected, d.time = "KONECT", shape != "asym", 4
	if shape == "bip" {
		d.twoKinds = "the two sides of a bipartite graph"
	}
	switch weights {
	case "dynamic":
		d.op = 3
	case "positive", "posweighted", "multiposweighted", "weighted", "multiweighted", "signed", "multisigned":
		d.weight = 3
	}
}

func (d *declarations) readMatrixSize(l *lines) {
	line, _ := l.next()
	if size := strings.Fields(line); field(size, 0) != field(size, 1) {
		d.twoKinds = "the rows and the columns of a matrix that is not square"
	}
}

// otherFormats are known by their first lines, and would be misread as edge lists.
var otherFormats = []struct {
	name   string
	start  func() *regexp.Regexp
	advice string
}{
	{"Pajek", pattern(`(?im)^\*vertices\s+\d+`), "pass --skip with the number of the line *Edges or *Arcs, or convert it with networkx.read_pajek and"},
	{"DIMACS", pattern(`(?m)\A(c( .*)?\n)*p \w+ \d+ \d+`), "pass --skip with the number of its line p, and --src 2 --dst 3, or convert it with igraph and"},
	{"XML, such as GraphML or GEXF", pattern(`\A\s*<(\?xml|graphml|gexf)`), "convert it with networkx.read_graphml or read_gexf and"},
	{"GML", pattern(`(?m)^graph\s*\[\s`), "convert it with networkx.read_gml and"},
	{"Graphviz DOT", pattern(`(?m)^(strict )?(di)?graph( \S+| ".*")?\s*\{\s`), "convert it with networkx.nx_pydot.read_dot and"},
	{"a dense or complex Matrix Market", pattern(`(?i)\A%+MatrixMarket \w+ (array|\w+ complex)`), "convert it with scipy.io.mmread and"},
}

func checkFormat(l *lines, opts *Options) error {
	l.fill()
	for _, format := range otherFormats {
		if opts.Skip == 0 && !opts.NoHeader && format.start().MatchString(l.text[:min(len(l.text), 2048)]) {
			return l.at(0, fmt.Errorf("this is %s, which Treeline does not read: %s save its edges as a list", format.name, format.advice))
		}
	}
	return nil
}
