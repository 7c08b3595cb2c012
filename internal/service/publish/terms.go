package publish

// Terms are those that a member runs, one for each shard that it publishes.
type Terms []*Term
