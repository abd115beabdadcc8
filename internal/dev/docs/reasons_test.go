package docs_test

import (
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

var (
	reasonConstant = regexp.MustCompile(`(?m)^\s*(?:const )?Reason\w+ +(?:Reason )?= "(\w+)"`)
	quotedName     = regexp.MustCompile("`([A-Z]\\w+)`")
)

// neverShown has, for each package whose reasons a pass hands on, those that reach neither Ready nor a Problem. So a new
// reason has to be put either here or on the page.
var neverShown = map[string]string{
	"pass": "", "pass/children": "", "pass/statefulset": "", "pass/controllerruntime": "",
	"resize":           "UpToDate ResourcesOnly MetadataOnly InProgress Deferred Errored Done NotRunning PodGone Conflict Transient",
	"revision/rollout": "Missing Surge Outdated Soaked InPlaceFailed Broken Stopped ScaleDown MarkedForDeletion OnDelete Partition NoRevision Complete",
	"ephemeral": "ClaimMissing ClaimPending ClaimBound ClaimLost ClaimTerminating HeldByEarlierPod ClaimConflict LookupFailed ClaimCreated " +
		"AlreadyExists NamespaceTerminating Forbidden CreateFailed Expandable ReduceExpansion UpToDate ImmutableField ImmediateBinding " +
		"ClassNotFound VolumeModeMismatch NameCollision",
}

func TestThePageOfReasonsHasJustTheConstants(t *testing.T) {
	shown := map[string]bool{}
	for _, state := range []health.State{health.Unknown, health.Progressing, health.Failed, health.Suspended, health.Terminating} {
		shown[state.String()] = true
	}
	for name, source := range readAll(t, ".go") {
		hidden, isHandedOn := neverShown[path.Dir(name)]
		for _, match := range reasonConstant.FindAllStringSubmatch(source, -1) {
			if isHandedOn && !slices.Contains(strings.Fields(hidden), match[1]) {
				shown[match[1]] = true
			}
		}
	}
	page, err := fs.ReadFile(repository, "docs/reasons.md")
	require.NoError(t, err)
	reasons, _, _ := strings.Cut(string(page), "## Backup")
	listed := map[string]bool{}
	for _, match := range quotedName.FindAllStringSubmatch(reasons, -1) {
		listed[match[1]] = true
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys(shown)), slices.Collect(maps.Keys(listed)))
}
