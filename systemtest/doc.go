// Package systemtest runs the treeline binary as real processes, against a broker over TCP and a real redis-server,
// and kills, freezes and starves them. Each test ends by checking what was published against a plain model.
//
// By default the streams are short and generated. With TREELINE_TEST_LONG=1 they are long, and the real graphs of
// TREELINE_TEST_DATA are used if it is set. TREELINE_TEST_SEED chooses other moments for the faults.
package systemtest
