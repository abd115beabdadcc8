package specdiff_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestSecretValuesAppearNowhere(t *testing.T) {
	const encoded = "aHVudGVyMg=="
	tests := []struct {
		name          string
		in            frame
		desired, live string
	}{
		{"data", secret, "data: {k: " + encoded + "}", "data: {k: eA==}"},
		{"stringData", secret, "stringData: {k: hunter2}", ""},
		{"a last-applied copy", secret, "", "metadata: {annotations: {last-applied: hunter2}}"},
		{"a misspelled field", secret, "stringdata: {k: hunter2}", ""},
		{"a Secret without its version", frame{yaml: "{kind: Secret, @}"}, "stringData: {k: hunter2}", ""},
		{"a last-applied copy on any kind", configMap, "", "metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}}"},
		{"a Secret inside a custom resource", custom, "items: [{kind: Secret, stringData: {k: hunter2}}]", ""},
		{"a change inside that", custom, "item: {kind: Secret, data: {k: " + encoded + "}}", "item: {kind: Secret, data: {k: eA==}}"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			diff, err := specdiff.Compare(tt.in.parse(t, tt.desired), tt.in.stored(t, tt.live), specdiff.Exact())
			require.NoError(t, err)
			require.NotEmpty(t, diff)
			shown := fmt.Sprintf("%v %#v %s %v %v", diff, diff, encode(t, diff), diff.LogValue(), diff.MarshalLog())
			assert.NotContains(t, shown, "hunter2")
			assert.NotContains(t, shown, encoded)
		})
	}
}

func TestAnAbsentValueIsEmpty(t *testing.T) {
	diff, err := specdiff.Compare(object{"a": 1}, object{})
	require.NoError(t, err)
	assert.Equal(t, specdiff.Diff{{Path: "a", Kind: specdiff.Added, Desired: "1"}}, diff)
}

func TestALongValueIsCutAroundItsChange(t *testing.T) {
	padding := strings.Repeat("é\n", 500)
	diff, err := specdiff.Compare(object{"config": padding + "new" + padding}, object{"config": padding + "old" + padding})
	require.NoError(t, err)
	line := diff.String()
	assert.Regexp(t, `^config: \.\.\..*old.*\.\.\. -> \.\.\..*new.*\.\.\.$`, line)
	assert.Less(t, len(line), 160)
	assert.True(t, utf8.ValidString(line))
}

func TestALongDiffLogsItsStart(t *testing.T) {
	diff := make(specdiff.Diff, 25)
	diff[0] = specdiff.Change{Path: "a", Kind: specdiff.Added, Desired: "1"}
	var log bytes.Buffer
	slog.New(slog.NewJSONHandler(&log, nil)).Info("writing", "diff", diff)
	assert.Contains(t, log.String(), `"diff":["a: add 1",`)
	assert.Contains(t, log.String(), `"and 5 more"]`)
	assert.Equal(t, "RecordOnly Kind(9)", fmt.Sprint(specdiff.RecordOnly, specdiff.Kind(9)))
}

func TestTouches(t *testing.T) {
	diff := specdiff.Diff{{Path: "spec.template.spec.containers[name=app].resources"}}
	tests := []struct {
		name, path string
		want       bool
	}{
		{"above the change", "spec.template", true},
		{"below it", "spec.template.spec.containers[*].resources.limits", true},
		{"beside it", "spec.replicas", false},
		{"another item", "spec.template.spec.containers[name=proxy]", false},
		{"a position may be any item", "spec.template.spec.containers[0]", true},
		{"so may a field that is not the key", "spec.template.spec.containers[image=a]", true},
		{"but not another field of it", "spec.template.spec.containers[0].image", false},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			got, err := diff.Touches(tt.path)
			require.NoError(t, err)
			assert.Equal(t, tt.want, got)
		})
	}
	_, err := diff.Touches("spec..template")
	require.ErrorContains(t, err, "expected a field name")
}
