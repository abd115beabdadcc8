package capacity

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
)

func TestPredictDoesNotWaitForAnotherReader(t *testing.T) {
	var c Calculator
	c.cache.mu.RLock()
	defer c.cache.mu.RUnlock()
	done := make(chan error, 1)
	go func() {
		_, err := c.Predict(Machine{Advertised: corev1.ResourceList{memory: bytesOf(1 << 30)}}, nil)
		done <- err
	}()
	select {
	case err := <-done:
		require.NoError(t, err)
	case <-time.After(30 * time.Second):
		t.Fatal("Predict is blocked")
	}
}

func TestReadingsOfOneMachineAreBounded(t *testing.T) {
	var rs readings
	for i := range int64(100) {
		rs = rs.with(reading{bytes: 1 + i, seen: time.Unix(i, 0)})
	}
	require.Len(t, rs, maxReadings)
}

func TestTheStalestMachineMakesRoom(t *testing.T) {
	const limit = 6
	var c cache
	lastSeen, random := map[int64]int64{}, rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		id, now := random.Int64N(12), random.Int64N(40)
		switch random.IntN(12) {
		case 0:
			c.forget(machineKey{memory: id})
			delete(lastSeen, id)
		case 1:
			c.expire(time.Unix(now, 0))
			maps.DeleteFunc(lastSeen, func(_, seen int64) bool { return seen < now })
		default:
			c.add(machineKey{memory: id}, sizes{memory: 1 + random.Int64N(3)}, time.Unix(now, 0), limit)
			if _, known := lastSeen[id]; !known && len(lastSeen) == limit {
				delete(lastSeen, slices.MinFunc(slices.Sorted(maps.Keys(lastSeen)), func(a, b int64) int { return cmp.Compare(lastSeen[a], lastSeen[b]) }))
			}
			lastSeen[id] = max(lastSeen[id], now)
		}
		require.Len(t, c.byAge, len(lastSeen))
		for id := range int64(12) {
			_, known := lastSeen[id]
			require.Equal(t, known, c.smallest(machineKey{memory: id}).memory > 0)
		}
	}
}
