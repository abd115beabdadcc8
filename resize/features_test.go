package resize_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/resize"
)

func TestFeaturesOf(t *testing.T) {
	alpha := resize.Features{NoResize: true, NoSidecars: true, LowerMemoryLimits: true}
	newest := resize.Features{LowerMemoryLimits: true, InitContainers: true, PodLevel: true, Claims: true}
	for version, want := range map[string]resize.Features{
		"v1.27.0":             alpha,
		"v1.32.3":             alpha,
		"1.33":                {},
		"1.33+":               {},
		"v1.34.0-rc.1":        {LowerMemoryLimits: true},
		"v1.34.1-gke.2037000": {LowerMemoryLimits: true},
		"v1.35.1-eks-abc":     {LowerMemoryLimits: true},
		"v1.36.2+k3s1":        {LowerMemoryLimits: true, InitContainers: true, PodLevel: true},
		"1.37":                newest,
		"1.38":                newest,
		"2.0":                 newest,
	} {
		assert.Equal(t, want, featuresOf(t, version), version)
	}
	assert.Zero(t, featuresOf(t, " v1.33.4\n"), "as read from a file")
	for _, version := range []string{"", "latest", "1", "v0.0.0-master", "1.99999999999999999999"} {
		_, err := resize.FeaturesOf(version)
		requireFieldError(t, err, "serverVersion")
	}
}

func requireFieldError(t *testing.T, err error, path string) {
	t.Helper()
	var invalid *field.Error
	require.ErrorAs(t, err, &invalid)
	assert.Equal(t, path, invalid.Field, "%v", err)
}

func TestEnumsAreNamesInJSON(t *testing.T) {
	text, err := json.Marshal([]any{resize.InPlace, resize.Deferred, resize.StampDone})
	require.NoError(t, err)
	assert.JSONEq(t, `["InPlace", "Deferred", "StampDone"]`, string(text))
}

func TestEnumsPrintTheirNames(t *testing.T) {
	assert.Equal(t, "[Undecided Unchanged InPlace Recreate Verdict(4) Verdict(-1)]",
		fmt.Sprint([]resize.Verdict{0, resize.Unchanged, resize.InPlace, resize.Recreate, 4, -1}))
	assert.Equal(t, "[Unobserved InProgress Deferred Infeasible Errored Done]",
		fmt.Sprint([]resize.State{0, resize.InProgress, resize.Deferred, resize.Infeasible, resize.Errored, resize.Done}))
	assert.Equal(t, "[Wait Mark Resize StampDone Finish NeedsRecreate Blocked Nothing]",
		fmt.Sprint([]resize.Action{0, resize.Mark, resize.Resize, resize.StampDone, resize.Finish, resize.NeedsRecreate, resize.Blocked, resize.Nothing}))
}
