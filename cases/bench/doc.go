// Package bench measures the memory backend against envtest and against
// controller-runtime's fake client. It holds only benchmarks:
//
//	go test ./cases/bench -run '^$' -bench . -benchtime 1x
//
// Each one takes its own samples and prints both sides with their ratio, since
// only a ratio from one run means anything on another machine. The method is in
// docs/performance.md.
package bench
