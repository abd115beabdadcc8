package capacity

import (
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
