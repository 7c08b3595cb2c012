package publish

// Holder is what a member tells the others with a shard's progress, so that each can show the whole deployment.
type Holder struct {
	Member string `json:"member"`
	// Figures are for all of the member's shards together, so only its lowest one has them.
	Figures *Figures `json:"figures,omitempty"`
}

// Figures say how current and how good a member's vectors and lists are.
type Figures struct {
	SpaceFit     float64 `json:"space_fit"`
	SweepBacklog int     `json:"sweep_backlog"`
	SweepDue     int     `json:"sweep_due"`
	ListsBacklog int     `json:"lists_backlog"`
	ListsMissing int     `json:"lists_missing"`
	Tested       int64   `json:"tested"`
	Hits         int64   `json:"hits"`
	PopularHits  int64   `json:"popular_hits"`
}
