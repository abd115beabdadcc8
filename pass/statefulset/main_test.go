package statefulset_test

import (
	"flag"
	"runtime/debug"
	"testing"
)

func TestMain(m *testing.M) {
	// The worlds are small and short-lived, so by default a third of the time goes to collecting them.
	if flag.Parse(); testing.Short() {
		debug.SetGCPercent(1000)
	}
	m.Run()
}
