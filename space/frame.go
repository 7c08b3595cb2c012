package space

// enoughShared references fix a rotation at any usual dimension.
const enoughShared = 512

// SharesReferences reports whether vectors that are aligned to s are aligned to other too. Two spaces of one id may
// not share enough, while it is young: each then fixes directions that the other leaves free.
func (s *Space) SharesReferences(other *Space) bool {
	own := make(map[string][]float32, len(s.References))
	for _, r := range s.References {
		own[r.ID] = r.Vector
	}
	shared := 0
	for _, r := range other.References {
		if vector, found := own[r.ID]; found && cosine(vector, r.Vector) > closeCosine {
			shared++
		}
	}
	return shared >= enoughShared || 2*shared >= max(len(s.References), len(other.References))
}
