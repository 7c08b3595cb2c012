package edgefile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The names of the two ends, as stems. Those of the second kind are also used for ids, or for other columns.
var (
	plainEnds = pairsOf("src:dst src:dest src:tgt src:trg src:target source:target source:dst source:dest source:destination origin:dest " +
		"origin:destination from:to sender:receiver sender:recipient payer:payee citing:cited follower:followee follower:followed follower:following")
	ambiguousEnds = pairsOf("1:2 a:b u:v v1:v2 start:end head:tail parent:child subject:object")
	// These are whole names.
	userEnds = pairsOf("user:item userid:itemid user:friend userid:friendid")
	itemEnds = pairsOf("userid:movieid userid:productid userid:songid userid:trackid userid:bookid userid:videoid userid:articleid " +
		"customerid:productid customerid:itemid customerid:articleid visitorid:itemid uid:iid")

	opNames     = []string{"op", "operation", "action"}
	weightNames = []string{"weight", "weights", "edgeweight"}
	timeNames   = []string{"timestamp", "time", "datetime", "date", "eventtime", "eventtimestamp", "createdat", "unixts", "unixtime"}

	// These words say which end a column is, and nothing about its kind of node.
	roleWords = strings.Fields("id ids name node vertex key no number index idx code src dst dest tgt trg source target destination origin from to " +
		"start end head tail parent child subject object left right first second other related ref reference link reply next previous neighbor " +
		"neighbour counterparty citing cited follows knows trusts likes following followed whom a b v x y")
	// These are one kind.
	personWords = strings.Fields("user person people member customer client account employee manager boss friend contact follower followee fan idol " +
		"sender receiver recipient payer payee buyer seller borrower lender author coauthor player opponent winner loser referrer inviter owner " +
		"visitor viewer reviewer student actor")
)

func pairsOf(text string) (pairs [][2]string) {
	for _, pair := range strings.Fields(text) {
		pairs = append(pairs, [2]string(strings.Split(pair, ":")))
	}
	return pairs
}

// Neo4j writes an end as name:START_ID(space), or under APOC as _start, and a property as name:type.
var (
	neo4jEnd  = pattern(`(?i)^(?:.*:(START|END)_ID(?:\((.*)\))?(?:\{.*\})?|_(start|end))$`)
	neo4jType = pattern(`(?i):(int|long|short|byte|float|double|string|boolean|(local)?(date|time|datetime))(\{.*\})?$`)
)

// normal drops what varies between spellings of a column's name: letter case, spaces, signs and Neo4j's types.
func normal(name string) string {
	if strings.HasPrefix(name, "_") || strings.Contains(name, ":") {
		if end := neo4jEnd().FindStringSubmatch(name); end != nil {
			return map[string]string{"start": "src", "end": "dst"}[strings.ToLower(end[1]+end[3])]
		}
		name = neo4jType().ReplaceAllString(name, "")
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// stem drops from a name the words that only say "node": FromNodeId and from_account are both "from".
func stem(name string) string {
	whole := normal(name)
	name = whole
	for _, filler := range []string{"id", "name", "node", "vertex", "user", "account", "address"} {
		name = strings.TrimPrefix(strings.TrimSuffix(name, filler), filler)
	}
	if len(whole) == 1 && whole != "u" && whole != "v" { // a bare digit or letter is an id far more often than a name
		return ""
	}
	return name
}

func indexes[T any](values []T, match func(T) bool) (found []int) {
	for i, value := range values {
		if match(value) {
			found = append(found, i)
		}
	}
	return found
}

// named finds the columns with the first of the wanted names that any has. An exact match comes first.
func named(names []string, wanted ...string) []int {
	for _, want := range wanted {
		found := indexes(names, func(name string) bool { return name == want && want != "" })
		if plain := normal(want); len(found) == 0 && plain != "" {
			found = indexes(names, func(name string) bool { return normal(name) == plain })
		}
		if len(found) > 0 {
			return found
		}
	}
	return nil
}

func firstNamed(names []string, wanted ...string) int {
	return append(named(names, wanted...), absent)[0]
}

// endsByName lists the pairs of columns whose names say that they are an edge's ends.
func endsByName(names []string) (pairs [][2]int, couldBeIDs bool) {
	for tier, family := range []struct {
		pairs [][2]string
		form  func(string) string
	}{{plainEnds, stem}, {ambiguousEnds, stem}, {userEnds, normal}, {itemEnds, normal}} {
		columns := map[string][]int{}
		for i, name := range names {
			if form := family.form(name); len(columns[form]) < 2 { // two are enough to be ambiguous
				columns[form] = append(columns[form], i)
			}
		}
		for _, pair := range family.pairs {
			for _, src := range columns[pair[0]] {
				for _, dst := range columns[pair[1]] {
					pairs = append(pairs, [2]int{src, dst})
				}
			}
		}
		// Of only two columns the first is the source, even if it is the item.
		if len(pairs) > 0 && (tier < 3 || pairs[0][0] < pairs[0][1] || len(titled(names)) > 2) {
			return pairs, tier > 0
		}
	}
	return nil, false
}

var (
	idName   = pattern(`(?i)[ _.\d]id(\.\d)?$|(?-i:[a-z]I[dD])$`)
	dateName = pattern(`(?i)(date|time|timestamp|_at)$`)
)

// idPair returns the ends of a table of two ids and a time, or of one with two columns like LDBC's Person.id.
func idPair(names []string) []int {
	ids := indexes(names, idName().MatchString)
	isLDBC := all(ids, func(i int) bool { return strings.Contains(strings.ToLower(names[i]), ".id") })
	if len(ids) == 2 && len(names) > 2 && (isLDBC || len(names) == 3 && slices.ContainsFunc(names, dateName().MatchString)) {
		return ids
	}
	return nil
}

var (
	nameWord = pattern(`\p{Lu}?\p{Ll}+|\p{Lu}+`)
	idSuffix = pattern(`(?i)id$`)
)

// twoKinds returns both names if they show two kinds of node, as user_id and movie_id do and user_id and friend_id
// do not: they have different nouns, of which one is a person's or is marked as an id. Otherwise it returns "".
func twoKinds(src, dst string) string {
	a, b := nouns(src), nouns(dst)
	isPerson := func(noun string) bool { return slices.Contains(personWords, strings.TrimSuffix(noun, "s")) }
	aPerson, bPerson := slices.ContainsFunc(a, isPerson), slices.ContainsFunc(b, isPerson)
	related := slices.ContainsFunc(a, func(x string) bool { // caller and callee
		return slices.ContainsFunc(b, func(y string) bool { return x[:min(4, len(x))] == y[:min(4, len(y))] })
	})
	differ := len(a) > 0 && len(b) > 0 && !related && (aPerson != bPerson || !aPerson && (idSuffix().MatchString(src) || idSuffix().MatchString(dst)))
	if from, to := neo4jEnd().FindStringSubmatch(src), neo4jEnd().FindStringSubmatch(dst); from != nil && to != nil {
		differ = from[2] != to[2]
	}
	if !differ {
		return ""
	}
	return fmt.Sprintf("%.40q and %.40q", src, dst)
}

func nouns(name string) (nouns []string) {
	for _, word := range nameWord().FindAllString(name, 10) {
		word = strings.ToLower(word)
		if noun := strings.TrimSuffix(word, "id"); noun != "" && !slices.Contains(roleWords, noun) && !slices.Contains(roleWords, stem(word)) {
			nouns = append(nouns, noun)
		}
	}
	return nouns
}

var columnWord = pattern(`(?i)^(src|dst|source|target|from|to|id|name|node|vertex|user|item|person|friend|account|customer|product|` +
	`merchant|buyer|seller|author|paper|page|link|actor|movie|member|group|follower|followee|left|right|first|second|col|column)s?[ _]?[12]?$|` +
	`[ _.]id$|^id_|^(src|dst|source|target|from|to)[ _.]|(?-i:[a-z]I[dD])$`)

// soundsLikeColumn reports whether text is a word that people name columns with.
func soundsLikeColumn(text string) bool { return columnWord().MatchString(text) }

// titled lists the columns, less the one that counts the rows for pandas and R.
func titled(names []string) []int {
	return indexes(names, func(name string) bool {
		return !slices.Contains([]string{"", "index", "unnamed0", "row", "indexlevel0"}, normal(name))
	})
}

// list writes names for a message.
func list(names []string) string {
	shown := slices.Clone(names[:min(len(names), 12)])
	for i, name := range shown {
		shown[i] = fmt.Sprintf("%.40q", name)
	}
	if len(shown) < len(names) {
		shown = append(shown, "...")
	}
	return strings.Join(shown, ", ")
}
