package stories

import "testing"

// Benchmark times the two stories of passtest's own benchmarks, so that clusters can be compared.
func Benchmark(b *testing.B, newCluster func(*testing.B) Cluster) {
	b.Run("a new image", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			w := newWorld(b, newCluster(b), Alone)
			w.start()
			b.StartTimer()
			w.edit(w.upgrade)
			w.settle()
		}
	})
	b.Run("the creation, and a resize with a larger claim", func(b *testing.B) {
		for b.Loop() {
			w := newWorld(b, newCluster(b), Alone)
			w.start()
			w.edit(func() { w.setCPU("2"); w.grow() })
			w.settle()
		}
	})
}
