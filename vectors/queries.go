package vectors

// These are the requests and answers of the query API. Their tags make its OpenAPI document.

// Offsets holds, for each partition of each topic, the first offset that is not yet reflected.
type Offsets map[string]map[int]int64

// Freshness is part of every request.
type Freshness struct {
	After Offsets `json:"after,omitempty" doc:"Wait until the member has read this far. It has the form of an answer's offsets."`
}

// Position is part of every answer.
type Position struct {
	Offsets Offsets `json:"offsets" doc:"For each partition of each topic, the first offset that the answer does not reflect."`
}

// Selection says which nodes an answer may hold, and how many.
type Selection struct {
	K       *int           `json:"k,omitempty" minimum:"1" maximum:"1000" default:"20" doc:"How many."`
	Match   []string       `json:"match,omitempty" maxItems:"16" doc:"Patterns, one of which an id must fit. A * stands for any text."`
	Exclude []string       `json:"exclude,omitempty" maxItems:"10000" doc:"Ids to leave out."`
	Where   map[string]any `json:"where,omitempty" maxProperties:"32" doc:"Attributes, all of which must fit. Each is a text, a number, a boolean, an object with min or max, or a list that means any of those."`
}

// RecommendRequest asks what a node, a session or both will link to next.
type RecommendRequest struct {
	Node    string   `json:"node,omitempty" doc:"Whose list it is."`
	Items   []string `json:"items,omitempty" maxItems:"1000" doc:"A session, the oldest first: edges that need not be in the graph."`
	Repeats *bool    `json:"repeats,omitempty" doc:"The list may hold what its owner links to. The default is RECOMMEND_REPEATS."`
	Explain bool     `json:"explain,omitempty" doc:"Give each item its reasons."`
	Selection
	Freshness
}

// Source says what a list goes by.
type Source string

const (
	// Personal is a list from the edges of the node or the session.
	Personal Source = "personal"
	// Popular is the list for someone of whom the graph knows no edge.
	Popular Source = "popular"
)

// RecommendAnswer is a list, the best first.
type RecommendAnswer struct {
	Items  []Recommended `json:"items" nullable:"false"`
	Source Source        `json:"source" enum:"personal,popular" doc:"It is popular if the graph knows neither an edge nor a shared attribute of the node, and none of the items."`
	Position
}

// Recommended is an entry of a [RecommendAnswer].
type Recommended struct {
	Scored
	Because []string `json:"because,omitzero" required:"false" nullable:"false" doc:"With explain: up to three of the owner's edges that sent it most."`
}

// SimilarRequest asks for the nodes that are most like a node, or like several together.
type SimilarRequest struct {
	Node  string   `json:"node,omitempty"`
	Items []string `json:"items,omitempty" maxItems:"1000" doc:"The last 32 that the graph has count, and none is in the answer."`
	Selection
	Freshness
}

// SimilarAnswer is a list, the nearest first. It is empty if the graph has none of the nodes that were given.
type SimilarAnswer struct {
	Items []Scored `json:"items" nullable:"false"`
	Position
}

// LookupRequest asks for the vectors of any nodes, tracked or not.
type LookupRequest struct {
	IDs []string `json:"ids" maxItems:"1000" nullable:"false"`
	Freshness
}

// LookupAnswer leaves out the ids that have no vector.
type LookupAnswer struct {
	Space   string               `json:"space" doc:"Only vectors of one space can be compared."`
	Vectors map[string][]float32 `json:"vectors"`
	Position
}

// Pair is two nodes, which need no edge between them.
type Pair struct {
	Src string `json:"src"`
	Dst string `json:"dst"`
}

// PairsRequest asks what the graph says of some pairs.
type PairsRequest struct {
	Pairs []Pair `json:"pairs" maxItems:"1000" nullable:"false"`
	Freshness
}

// PairsAnswer has the pairs in the order of the request.
type PairsAnswer struct {
	Pairs []PairFeatures `json:"pairs" nullable:"false"`
	Position
}

// PairFeatures describes a pair.
type PairFeatures struct {
	Pair
	Features map[string]*float64 `json:"features" doc:"Every pair has the same names. A value is null where it is not known."`
}

// Refusal is the answer to a request that was not served.
type Refusal struct {
	Status  int    `json:"-"` // of HTTP
	Message string `json:"error"`
	Field   string `json:"field,omitempty" doc:"The one that is wrong."`
}

func (r *Refusal) Error() string { return r.Message }
