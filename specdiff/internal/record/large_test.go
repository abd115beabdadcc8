package record_test

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/specdiff/internal/record"
)

// keys returns keys that do not deflate.
func keys(from, to int) map[string]any {
	all := map[string]any{}
	for i := from; i < to; i++ {
		all[fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, i)))] = ""
	}
	return all
}

func recordOf(data map[string]any) *record.Node {
	var leaves []*record.Node
	for key := range maps.Keys(data) {
		leaves = append(leaves, node(key))
	}
	return node("", node("data", leaves...), node("immutable"), node("metadata", node("labels", node("app"))))
}

func TestASketchedRecordOpens(t *testing.T) {
	golden, err := os.ReadFile("testdata/golden/sketched-v2.txt")
	require.NoError(t, err)
	ours := keys(0, 5000)
	written, err := record.Store(recordOf(ours), func([]string) bool { return true })
	require.NoError(t, err)
	for _, tt := range []struct {
		name                string
		live, desired, want map[string]any
	}{
		{"all of it is dropped, beside some keys of others", keys(0, 5800), nil, ours},
		{"some are dropped, beside many of others", keys(0, 9000), keys(500, 5000), ours},
		{"someone has deleted many", keys(0, 10), ours, ours},
		{"many are added, beside many of others", keys(-3000, 5000), keys(0, 9000), ours},
		{"it is another large owner's", keys(0, 9000), keys(5000, 9000), ours},
		{"a key that is gone and unwanted has no name", keys(1, 5000), keys(1, 5000), keys(1, 5000)},
		{"too much has changed to tell", keys(0, 9000), keys(2500, 5000), nil},
	} {
		t.Run(tt.name, func(t *testing.T) {
			for _, text := range []string{string(golden), written} {
				assert.True(t, record.HasDigest(text, recordOf(ours).Digest()))
				opened, err := record.Open(text, func([]string) (_, _ map[string]any) { return tt.live, tt.desired })
				if tt.want == nil {
					require.Error(t, err)
					continue
				}
				require.NoError(t, err)
				assert.Equal(t, recordOf(tt.want).Digest(), opened.Digest())
			}
		})
	}
	_, err = record.Open(written[:len(written)-9], nil)
	require.Error(t, err, "a damaged one")
}

func TestOnlyAMapWithoutRoomIsSketched(t *testing.T) {
	text, err := record.Store(recordOf(keys(0, 1000)), nil)
	require.NoError(t, err)
	assert.True(t, strings.HasPrefix(text, "1z;"), "an older release can read it")
	_, err = record.Store(recordOf(keys(0, 5000)), func([]string) bool { return false })
	require.ErrorIs(t, err, record.ErrTooLarge)
}
