package specdiff_test

import (
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

type tally struct{ accepted, immutable, lost atomic.Int64 }

// controllers write to the same objects.
var patience = wait.Backoff{Steps: 50, Duration: 20 * time.Millisecond}

func TestEditsEndAsAFreshCreateWould(t *testing.T) {
	c := cluster.Shared(t)
	installWidgets(t, c)
	var counts tally
	eachSubject(t, c, kinds, func(s *subject) { s.edit(12+len(s.slots()), nil, &counts) })
	t.Logf("%d kinds: %d edits accepted, %d flagged immutable", len(kinds), counts.accepted.Load(), counts.immutable.Load())
}

// edit creates the subject and takes it through random changes of desired.
func (s *subject) edit(steps int, memo *specdiff.Memo, counts *tally) {
	s.opts = append(s.opts, specdiff.Track("e2e"))
	if memo != nil {
		s.opts = append(s.opts, specdiff.Remembering(memo))
	}
	write := func(asPatch bool) {
		desired := s.desired()
		written := s.write(desired, asPatch)
		if memo != nil {
			lost, err := memo.Remember(desired, written)
			require.NoError(s.t, err)
			counts.lost.Add(int64(len(lost)))
		}
		diff, err := specdiff.Compare(desired, s.live(), s.opts...)
		require.NoError(s.t, err)
		require.Empty(s.t, diff, "a second pass writes nothing")
	}
	write(false)
	for step := range steps {
		fresh := s.wander()
		diff, err := specdiff.Compare(s.desired(), s.live(), s.opts...)
		require.NoError(s.t, err)
		s.t.Logf("step %d:\n%v", step, diff)
		if len(diff.Immutable()) > 0 {
			s.requireRefusal(diff.Immutable())
			counts.immutable.Add(1)
			s.remove()
			write(false)
			continue
		}
		write(step%2 == 0)
		require.Empty(s.t, cmp.Diff(content(s.t, fresh), content(s.t, s.live())), "-fresh +merged")
		counts.accepted.Add(1)
	}
}

// write brings the object in line with desired, in one of the two ways that users do.
func (s *subject) write(desired client.Object, asPatch bool) (live client.Object) {
	require.NoError(s.t, retry.RetryOnConflict(patience, func() error {
		if asPatch {
			live = s.live()
			patch, err := specdiff.Patch(desired, live, s.opts...)
			if patch == nil {
				return err
			}
			return s.client.Patch(s.t.Context(), live, client.RawPatch(types.MergePatchType, patch))
		}
		live = s.blank()
		_, err := controllerutil.CreateOrUpdate(s.t.Context(), s.client, live, func() error {
			_, err := specdiff.MergeInto(desired, live, s.opts...)
			return err
		})
		return err
	}))
	return live
}

// requireRefusal checks that the server refuses or ignores the flagged changes, and takes all the others.
func (s *subject) requireRefusal(flagged specdiff.Diff) {
	update := func(opts ...specdiff.Option) (stored client.Object, err error) {
		err = retry.RetryOnConflict(patience, func() error {
			stored = s.live()
			_, err := specdiff.MergeInto(s.desired(), stored, slices.Concat(s.opts, opts)...)
			require.NoError(s.t, err)
			return s.client.Update(s.t.Context(), stored, client.DryRunAll)
		})
		return stored, err
	}
	without, err := update(specdiff.SkipImmutable())
	require.NoError(s.t, err, "the rest is accepted")
	with, err := update()
	if !apierrors.IsInvalid(err) {
		require.NoError(s.t, err)
		require.Empty(s.t, cmp.Diff(content(s.t, without), content(s.t, with)), "the server took %v", flagged)
	}
}
