package rewrite_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reconcilekit/reconcilekit/pass/internal/rewrite"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

func TestWhatANoteCovers(t *testing.T) {
	noted := specdiff.Change{Path: "image", Desired: "a", Live: "mirror"}
	drifted := specdiff.Change{Path: "image", Desired: "a", Live: "other"}
	for _, tt := range []struct {
		name     string
		unsteady []bool // at each noting
		asked    specdiff.Change
		want     bool
	}{
		{"nothing, before there is one", nil, noted, false},
		{"the same change", []bool{false}, noted, true},
		{"not an edit of desired", []bool{true}, specdiff.Change{Path: "image", Desired: "b", Live: "mirror"}, false},
		{"not another path", []bool{true}, specdiff.Change{Path: "name", Desired: "a", Live: "mirror"}, false},
		{"not drift", []bool{false}, drifted, false},
		{"any live value, where that is new at every write", []bool{true}, drifted, true},
		{"which it stays at a later write", []bool{true, false}, drifted, true},
		{"a steady value stays so beside an unsteady one", []bool{false, true}, drifted, false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			notes := rewrite.Notes{Key: "uid"}
			for _, unsteady := range tt.unsteady {
				notes.Digests = sets.New(notes.Next(specdiff.Diff{noted}, 1, unsteady)...)
			}
			assert.Equal(t, tt.want, notes.Has(tt.asked))
			notes.Key = "another"
			assert.False(t, notes.Has(tt.asked), "it holds for one key")
		})
	}
}

func TestNotesAreBounded(t *testing.T) {
	assert.Len(t, rewrite.Notes{}.Next(make(specdiff.Diff, 3), 2, false), 2)
}
