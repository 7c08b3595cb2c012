package graph

// Renumbering holds, for each node's number before a Compact, its new one, or -1 if the node was forgotten.
type Renumbering = []Node

// RenumberTable returns a table by node as it stands after a Compact.
func RenumberTable[T any](table []T, renumbered Renumbering) (kept []T) {
	for node, item := range table {
		if renumbered[node] >= 0 {
			kept = append(kept, item)
		}
	}
	return kept
}

// RenumberNodes returns a list of nodes as it stands after a Compact, without those that were forgotten.
func RenumberNodes(nodes []Node, renumbered Renumbering) (kept []Node) {
	for _, node := range nodes {
		if renumbered[node] >= 0 {
			kept = append(kept, renumbered[node])
		}
	}
	return kept
}

// GrowTable returns a table by node with zeros added for the nodes that the graph has gained.
func GrowTable[T any](table []T, g interface{ Len() int }) []T {
	return append(table, make([]T, max(0, g.Len()-len(table)))...)
}
