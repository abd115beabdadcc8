package stories

import (
	"flag"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
)

var (
	update  = flag.Bool("update", false, "renew the ends of the stories that are run")
	moments = flag.String("moments", string(Writes), "at which moments to disturb a story: sample, writes or calls")
)

func TestStories(t *testing.T) {
	chosen := Moments(*moments)
	if testing.Short() || *update {
		chosen = Sample
	}
	if *update {
		renewEnds(t)
	}
	for _, telling := range Tellings() {
		t.Run(telling.Name, func(t *testing.T) {
			t.Parallel()
			telling.Run(t, chosen, func(t *testing.T) Cluster { return newInMemory(t, shop.Class()) })
		})
	}
}

func renewEnds(t *testing.T) {
	var lock sync.Mutex
	recordEnd = func(name, end string) {
		lock.Lock()
		defer lock.Unlock()
		ends[name] = end
	}
	t.Cleanup(func() {
		var text strings.Builder
		for _, name := range endNames() {
			text.WriteString("== " + name + "\n" + ends[name] + "\n\n")
		}
		require.NoError(t, os.WriteFile("testdata/ends.txt", []byte(strings.TrimSuffix(text.String(), "\n")), 0o600))
	})
}

func endNames() (names []string) {
	for _, telling := range Tellings() {
		names = append(names, telling.Story+"/"+string(telling.Pass))
	}
	return slices.Compact(names)
}

func TestEachEndHasOneStory(t *testing.T) {
	if !*update {
		require.ElementsMatch(t, endNames(), slices.Collect(maps.Keys(ends)))
	}
	require.GreaterOrEqual(t, len(all()), 40)
}

func BenchmarkStories(b *testing.B) {
	Benchmark(b, func(b *testing.B) Cluster { return newInMemory(b, shop.Class()) })
}
