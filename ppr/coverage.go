package ppr

// Uncovered estimates how much of another source's row would lie in columns that no row of the matrix has. It is the
// mean share of a row's squared norm that lies in columns which that row alone has, apart from its own: Good and
// Turing's estimate for a uniform sample.
func (m *Matrix) Uncovered() float64 {
	const shared = -1
	onlyRow := make([]int32, m.transitions.graph.Len()) // one more than the row, 0 for none, or shared
	for i := range m.rows {
		for _, w := range m.rows[i].walks {
			for _, node := range w.nodes {
				if onlyRow[node] == 0 || onlyRow[node] == int32(i+1) {
					onlyRow[node] = int32(i + 1)
				} else {
					onlyRow[node] = shared
				}
			}
		}
	}
	shares := make([]float64, len(m.rows))
	m.eachRow(0, func(w *worker, i int) {
		w.cols, w.after = m.appendRow(w, &m.rows[i].walks, w.cols[:0], w.after[:0])
		var alone, all float32
		for k, col := range w.cols {
			square := w.after[k] * w.after[k]
			all += square
			if onlyRow[col] != shared && col != m.rows[i].source {
				alone += square
			}
		}
		shares[i] = float64(alone) / max(1e-30, float64(all))
	})
	var sum float64
	for _, share := range shares {
		sum += share
	}
	return sum / float64(max(1, len(shares)))
}
