package children_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestWhatStaysWithMembersThatHaveToBeDrained(t *testing.T) {
	const members = "metadata: {annotations: {reconcilekit/holds: '1;members'}}"
	const other = "spec: {selector: {app: other}}"
	const ofTheSet, rest = "with=StatefulSet.apps%2Fns%2Fdb", ";App.example.com/ns/shop;owner-1;op;;"
	stored := func(pieces ...string) *loose {
		return merged(statefulSet(controlled, marked("1;1;owned"+rest+"StatefulSet.apps/ns/db")), pieces...)
	}
	record := func(tie string, pieces ...string) *loose {
		return merged(parse("apps/v1 ControllerRevision r", "data: {}", controlled, marked("1;1;"+tie+rest+"ControllerRevision.apps/ns/r")), pieces...)
	}
	withoutBefore := set{{Desired: statefulSet(), Disabled: true, Keeper: statefulset.Keeper(statefulset.Request{}, nil)}}
	for _, tt := range []struct {
		name        string
		child, left *loose
		listed      set
		want        string
	}{
		{"the Service that names them", service("db", other), stored(members), nil, ""},
		{"one that selects them", service("s"), stored(members), nil, ""},
		{"no other Service", service("s", other), stored(members), nil, "Delete Service s"},
		{"nor one of that name elsewhere", service("db", "metadata: {namespace: far}"), stored(members), nil, "Delete Service db"},
		{"nor another kind of that name", config("db"), stored(members), nil, "Delete ConfigMap db"},
		{"a set without the note goes with its Service", service("db"), stored(), nil, "Delete Service db, Delete StatefulSet db"},
		{"so does one whose Keeper no longer drains", service("db"), stored(members), withoutBefore, "Delete Service db, Delete StatefulSet db"},
		{"any Service while the set is being replaced", service("s", other), record(ofTheSet, members), nil, ""},
		{"a config outlasts the record of a set that is gone", config("c"), record(ofTheSet), nil, "Delete ControllerRevision r"},
		{"a record with a damaged mark stays", config("c"), record("with=damaged"), nil, "Delete ConfigMap c"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(tt.child)...)
			s.put(tt.left)
			s.writes(tt.listed, tt.want)
		})
	}
}

// settle lets the cluster's controllers act as well, which takes an owner that is stored.
func (s *world) settle(all ...children.Child) (result children.Result) {
	s.cluster.Settle(func() (_ pass.Outcome, err error) {
		r := s.request
		r.Live, r.Children, r.Now = s.cluster.Live(), all, s.cluster.Now()
		result, err = children.Run(r, s.cluster.Send)
		return result.Outcome, err
	})
	return result
}

func TestASetIsNotPrunedBeforeItIsDrained(t *testing.T) {
	for name, stale := range map[string]bool{"nor is it reported as kept": false, "although the cache still shows it empty": true} {
		t.Run(name, func(t *testing.T) {
			s := newWorld(t, true)
			s.request.Owner = s.put(s.request.Owner.(*loose))
			keeper := statefulset.Keeper(statefulset.Request{Before: func(statefulset.Disruption) error { return pass.Wait("it drains", time.Second) }}, nil)
			s.settle(children.Child{Desired: statefulSet("spec: {replicas: 0}"), Keeper: keeper})
			if stale {
				s.freeze()
			}
			child := children.Child{Desired: statefulSet("spec: {replicas: 1}"), Keeper: keeper}
			require.Equal(t, "1 of 1 pods are available, and 1 up to date", s.settle(child).Children[0].Message)

			child.Disabled = true
			assert.NotContains(t, fmt.Sprint(s.run(child).Problems), children.ReasonRetained)
			assert.NotContains(t, s.calls, "Delete StatefulSet db")
		})
	}
}

func TestARemovalThatIsTooLateToCallOffIsNoError(t *testing.T) {
	s, asked := newWorld(t, true), false
	s.request.Owner = s.put(s.request.Owner.(*loose))
	keeper := statefulset.Keeper(statefulset.Request{
		Before: func(statefulset.Disruption) error { return pass.Wait("it drains", time.Second) },
		After:  func(statefulset.Disruption) error { asked = true; return statefulset.ErrTooLate },
	}, nil)
	child := children.Child{Desired: statefulSet("spec: {replicas: 1}"), Keeper: keeper}
	s.settle(child)
	s.run(children.Child{Desired: statefulSet("spec: {replicas: 0}"), Keeper: keeper})
	s.run(child)
	assert.True(t, asked)
}

// The garbage collector does all its work between two reads of one pass, so that what was read first is out of date.
func TestAnOwnerThatIsOrphanedDuringAReplacementTakesNoPodAlong(t *testing.T) {
	s := newWorld(t, true)
	s.request.Owner = s.put(s.request.Owner.(*loose))
	keeper := statefulset.Keeper(statefulset.Request{Recreate: true}, nil)
	s.settle(children.Child{Desired: statefulSet(), Keeper: keeper})
	changed := children.Child{Desired: statefulSet("spec: {podManagementPolicy: Parallel}"), Keeper: keeper}
	s.run(changed)
	require.True(t, slices.Contains(s.calls, "Orphan StatefulSet db"), s.calls)
	rest := func() {
		for more := true; more; {
			more = s.cluster.Step()
		}
	}
	s.refuse = func(call pass.Call) error {
		if nameOf(call.Object) == "Pod db-0" {
			s.refuse = nil
			s.cluster.Delete(s.get("App shop"), metav1.DeletePropagationOrphan)
			rest()
		}
		return nil
	}
	s.run(changed)
	rest()
	assert.NotContains(t, s.objects(), "App shop")
	assert.Contains(t, s.objects(), "Pod db-0")
}
