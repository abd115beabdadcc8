package children_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
)

// keeper creates its object with a companion, and is as ready as it is told.
type keeper struct {
	tasks []pass.Task
	ready metav1.ConditionStatus
	err   error
}

func (k *keeper) keep(task pass.Task, send pass.Send) (pass.Outcome, error) {
	k.tasks = append(k.tasks, task)
	outcome := pass.Outcome{Ready: metav1.Condition{Status: k.ready, Reason: "Rolling", Message: "1 of 3"}}
	if task.Live != nil || task.Held {
		return outcome, k.err
	}
	record := parse("apps/v1 ControllerRevision record", controlled)
	task.Enlist(record)
	outcome.Events = []pass.Event{{Reason: "Made"}}
	return outcome, errors.Join(send(pass.Call{Verb: pass.Create, Object: record}), send(pass.Call{Verb: pass.Create, Object: task.Desired}))
}

func (k *keeper) last() pass.Task { return k.tasks[len(k.tasks)-1] }

func database(pieces ...string) *loose {
	return merged(parse("apps/v1 StatefulSet db", image("a"), mounting("c")), pieces...)
}

func TestAKeptChildHasItsWaveAndItsShareInReady(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *server) {
		k := &keeper{ready: "False"}
		all := set{
			{Desired: deployment("web")}, {Desired: config("c")},
			{Desired: database(), Wave: 1, Keeper: k.keep, RollOnConfigChange: true}, {Desired: config("last"), Wave: 2},
		}
		result := s.writes(all, "Create ConfigMap c", "Create Deployment web")
		assert.True(t, k.last().Held)
		assert.Equal(t, pass.ReasonWaiting, result.Children[2].Reason)

		s.rolledOut("Deployment web")
		result = s.writes(all, "Create ControllerRevision record", "Create StatefulSet db")
		requireNotReady(t, result, "Rolling", "StatefulSet db: 1 of 3")
		assert.Len(t, result.Events, 1)
		assert.Len(t, k.last().Cache, 2)
		assert.NotEmpty(t, s.text("StatefulSet db", "spec", "template", "metadata", "annotations", "reconcilekit/checksum"))

		k.ready = "True"
		requireReady(t, s.writes(all, "Create ConfigMap last"))
		s.request.Owner.SetGeneration(2)
		s.quiet(all...)
		assert.Equal(t, s.get("StatefulSet db").GetAnnotations()[markKey], k.last().Desired.GetAnnotations()[markKey])

		k.err = errors.New("timeout")
		result, err := s.try(all...)
		require.ErrorIs(t, err, k.err)
		requireNotReady(t, result, pass.ReasonCallFailed, "StatefulSet db")

		k.err = pass.ErrInvalid
		result, _ = s.try(all...)
		requireNotReady(t, result, pass.ReasonInvalidRequest, "StatefulSet db")

		k.err = nil
		s.request.Owner.SetDeletionTimestamp(&metav1.Time{Time: epoch})
		delete(s.objects, "StatefulSet db")
		s.writes(all)
		assert.True(t, k.last().Held && k.last().Live == nil)
	})
}

func TestAKeptChildIsPrunedEvenWhileItIsGone(t *testing.T) {
	s := newServer(t, true)
	k := &keeper{ready: "False"}
	s.run(children.Child{Desired: config("c")}, children.Child{Desired: config("old")}, children.Child{Desired: database(), Keeper: k.keep})
	s.writes(set{{Desired: config("c")}, {Desired: database(), Keeper: k.keep}})
	delete(s.objects, "StatefulSet db")
	s.writes(nil, "Delete ControllerRevision record")
	s.writes(nil, "Delete ConfigMap c", "Delete ConfigMap old")
}

func TestAKeeperGetsOnlyWhatTheOwnerControls(t *testing.T) {
	s := newServer(t, true)
	k := &keeper{ready: "True"}
	s.put(database(inNamespace))
	requireNotReady(t, s.quiet(children.Child{Desired: database(), Keeper: k.keep}), pass.ReasonNotOurs, "StatefulSet db")
	s.writes(set{{Desired: deployment("web")}, {Desired: database(), Keeper: k.keep, Adopt: true, Wave: 1}}, "Create Deployment web")
	delete(s.objects, "Deployment web")
	s.refuse = refusing(errForbidden, "Patch")
	requireNotReady(t, s.run(children.Child{Desired: database(), Keeper: k.keep, Adopt: true}), pass.ReasonRefused, "StatefulSet db")
	s.refuse = nil
	assert.Empty(t, k.tasks)
	s.writes(set{{Desired: database(), Keeper: k.keep, Adopt: true}}, "Patch StatefulSet db")
	assert.True(t, metav1.IsControlledBy(k.last().Live, s.request.Owner))
}

func TestWhichCompanionsArePruned(t *testing.T) {
	const anchored = "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: App, name: shop, uid: owner-1}]}"
	for name, tt := range map[string]struct {
		change string
		set    set
		stays  bool
	}{
		"one with a plain reference to the owner": {anchored, nil, false},
		"not one that has been let go":            {"metadata: {ownerReferences: null}", nil, true},
		"not while the child has no Keeper":       {anchored, of(database()), true},
		"not one with a damaged mark": {
			"metadata: {annotations: {" + markKey + ": '1;1;with=%;App.example.com/ns/shop;owner-1;op;;ControllerRevision.apps/ns/record'}}", nil, true},
	} {
		s := newServer(t, true)
		s.run(children.Child{Desired: database(), Keeper: (&keeper{}).keep})
		s.edit("ControllerRevision record", tt.change)
		s.run(tt.set...)
		assert.Equal(t, tt.stays, s.objects["ControllerRevision record"] != nil, name)
	}
}

func TestAKeepersFirstWriteRestsOnTheServersWord(t *testing.T) {
	const read, write = "Get StatefulSet db", "Patch StatefulSet db"
	confirmed := []string{"Get ConfigMap c", "Get Deployment web"}
	for _, tt := range []struct {
		name   string
		verbs  []pass.Verb // what the Keeper sends unless it is held
		behind bool        // the cache hides that the lower wave is no longer healthy
		calls  []string
		held   []bool
	}{
		{"no write costs no call, though the object differs from desired", nil, false, nil, []bool{false}},
		{"nor does a read", []pass.Verb{pass.Get}, false, []string{read}, []bool{false}},
		{"two writes are confirmed once", []pass.Verb{pass.Patch, pass.Patch}, false, append(confirmed, write, write), []bool{false}},
		{"none goes out ahead of its wave", []pass.Verb{pass.Patch, pass.Get, pass.Patch}, true, confirmed, []bool{false, true}},
	} {
		for _, rewritten := range []string{image("mirror"), image("a")} {
			t.Run(tt.name, func(t *testing.T) {
				s := newServer(t, true)
				s.run(of(config("c"), deployment("web"), database())...)
				s.rolledOut("Deployment web")
				s.edit("StatefulSet db", rewritten)
				if s.freeze(); tt.behind {
					s.edit("Deployment web", "status: {availableReplicas: 0}")
				}
				var held []bool
				keep := func(task pass.Task, send pass.Send) (_ pass.Outcome, err error) {
					if held = append(held, task.Held); !task.Held {
						for _, verb := range tt.verbs {
							err = errors.Join(err, send(pass.Call{Verb: verb, Object: database(), Patch: []byte("{}")}))
						}
					}
					return pass.Outcome{Ready: metav1.Condition{Status: "True"}}, err
				}
				result := s.run(append(of(config("c"), deployment("web")), children.Child{Desired: database(), Wave: 1, Keeper: keep})...)
				assert.Equal(t, tt.calls, s.calls)
				assert.Equal(t, tt.held, held)
				assert.Equal(t, tt.behind, result.Ready.Status == "False")
			})
		}
	}
}

func TestAKeptChildBehindAWaveThatIsHeld(t *testing.T) {
	for _, tt := range []struct {
		name    string
		exists  bool
		ready   metav1.ConditionStatus
		message string
	}{
		{"waits if it is missing, whatever its Keeper says", false, "True", "it waits for Deployment web"},
		{"waits, and says how it stands", true, "False", "it waits for Deployment web (1 of 3)"},
		{"is ready if its Keeper has nothing to do", true, "True", "1 of 3"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newServer(t, true)
			if tt.exists {
				s.put(database(controlled, image("mirror")))
			}
			k := &keeper{ready: tt.ready}
			result := s.writes(set{{Desired: deployment("web")}, {Desired: database(), Wave: 1, Keeper: k.keep}}, "Create Deployment web")
			assert.Equal(t, tt.message, result.Children[1].Message)
			assert.True(t, len(k.tasks) == 1 && k.last().Held)
		})
	}
}
