package stories

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

const finalizer = "example.com/shop"

var errStopped = errors.New("the operator has stopped")

// A spec is what the operator renders for one generation of the owner.
type spec struct {
	set      *appsv1.StatefulSet
	kept     children.Child // the set's choices as a child
	children []children.Child
}

func (s *spec) clone() spec {
	clone := spec{set: s.set.DeepCopy(), kept: s.kept, children: slices.Clone(s.children)}
	for i := range clone.children {
		clone.children[i].Desired = copyOf(clone.children[i].Desired)
	}
	return clone
}

// An operator is the state of the program under test, and what it has done.
type operator struct {
	pass         Pass
	specs        []spec // by the owner's Spec.Edits, so that an old copy of the owner renders what it did then
	request      statefulset.Request
	mayPruneData bool
	handsInReady bool
	lastReady    *metav1.Condition

	frozen    map[string][]pass.Object // by kind
	transform func(pass.Object) pass.Object
	afterPass func()

	stops, down  bool
	moment       string
	moments      int
	act          func()
	missedMoment bool
	// Which moments count. For an operator that stops, only what it has written does.
	atReads, onlyAfterWrites bool

	outcome pass.Outcome
	err     error
	calls   []string // all that were sent, with their errors
	writes  []string // those that went through
	events  []pass.Event
}

func (w *world) cache() (live []runtime.Object) {
	shown := slices.DeleteFunc(slices.Clone(w.Objects()), func(o pass.Object) bool { _, frozen := w.frozen[kindOf(o)]; return frozen })
	for _, objects := range w.frozen {
		shown = append(shown, objects...)
	}
	for _, o := range shown {
		if w.transform != nil {
			o = w.transform(copyOf(o))
		}
		if o != nil {
			live = append(live, o)
		}
	}
	return live
}

func (w *world) reconcile() (pass.Outcome, error) {
	live, calls := w.cache(), len(w.calls)
	w.outcome, w.err = pass.Outcome{}, nil
	for _, app := range shop.Only[shop.App](live) {
		if app.Namespace == w.namespace {
			w.keep(copyOf(&app), live)
		}
	}
	w.events = append(w.events, w.outcome.Events...)
	if w.atReads && len(w.calls) > calls {
		w.reach("after a pass")
	}
	if w.afterPass != nil {
		w.afterPass()
	}
	if w.stops && w.down {
		w.Rest()
		w.down = false
	}
	return w.outcome, w.err
}

func (w *world) keep(app *shop.App, live []runtime.Object) {
	var finalized bool
	if w.pass == Alone {
		w.outcome, w.err = w.runAlone(app, live)
		finalized = w.outcome.Ready.Reason == pass.ReasonOwnerDeleting || w.outcome.Ready.Reason == pass.ReasonNotOurs
	} else {
		result, err := w.runChildren(app, live)
		w.outcome, w.err, finalized = result.Outcome, err, result.Finalized
	}
	var err error
	switch ready := w.outcome.Ready; {
	case app.DeletionTimestamp != nil && finalized && slices.Contains(app.Finalizers, finalizer):
		app.Finalizers = slices.DeleteFunc(app.Finalizers, func(name string) bool { return name == finalizer })
		err = w.store(app, "")
	case w.handsInReady:
		w.lastReady = &ready
	case app.SetReady(ready, metav1.NewTime(w.Now())):
		err = w.store(app, "status")
	}
	w.err = cmp.Or(w.err, err)
}

// store takes a conflict for no error, since the change that has caused it starts another reconcile.
func (w *world) store(app *shop.App, subresource string) error {
	if w.down {
		return errStopped
	}
	if err := w.Send(pass.Call{Verb: pass.Update, Object: app, Subresource: subresource}); !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return err
	}
	return nil
}

func (w *world) runAlone(app *shop.App, live []runtime.Object) (pass.Outcome, error) {
	r := w.request
	r.Owner, r.Scheme, r.Manager, r.Now, r.Desired = app, scheme, shop.Manager, w.Now(), w.specs[app.Spec.Edits].set
	r.LastReady = w.lastReady
	r.Pods, r.Claims = shop.Only[corev1.Pod](live), shop.Only[corev1.PersistentVolumeClaim](live)
	r.Revisions, r.Classes = shop.Only[appsv1.ControllerRevision](live), shop.Only[storagev1.StorageClass](live)
	for _, set := range shop.Only[appsv1.StatefulSet](live) {
		if set.Namespace == w.namespace {
			r.Live = &set
		}
	}
	result, err := statefulset.Run(r, w.send)
	return result.Outcome, err
}

func (w *world) runChildren(app *shop.App, live []runtime.Object) (children.Result, error) {
	s := w.specs[app.Spec.Edits].clone()
	for _, child := range s.children {
		if secret, ok := child.Desired.(*corev1.Secret); ok && len(child.Once) > 0 {
			secret.StringData["password"] = rand.Text()
		}
	}
	if w.pass == Kept {
		s.kept.Desired, s.kept.Keeper = s.set, statefulset.Keeper(w.request, nil)
		s.children = append(s.children, s.kept)
	}
	r := children.Request{Owner: app, Scheme: scheme, Manager: shop.Manager, Now: w.Now(), Live: live, Children: s.children}
	r.LastReady = w.lastReady
	r.MayPruneData = func(pass.Object) bool { return w.mayPruneData }
	return children.Run(r, w.send)
}

func (w *world) send(call pass.Call) error {
	line := fmt.Sprint(call.Verb, " ", kindOf(call.Object), " ", call.Object.GetName())
	if call.Subresource != "" {
		line += "/" + call.Subresource
	}
	writes := passtest.Request{Call: call}.Writes()
	if w.atReads || writes && !w.onlyAfterWrites {
		w.reach("before " + line)
	}
	if w.down {
		return errStopped
	}
	require.False(w.t, call.Verb == pass.Delete && kindOf(call.Object) == claimKind, "the operator deletes a claim")
	if err := w.Send(call); err != nil {
		w.calls = append(w.calls, fmt.Sprintf("%s (%s): %v", line, call.Reason, err))
		return err
	}
	w.calls = append(w.calls, fmt.Sprintf("%s (%s)", line, call.Reason))
	if writes {
		w.writes = append(w.writes, line)
		w.down = w.stops
		w.reach("after " + line)
	}
	return nil
}

// reach counts a moment, and acts if it is the story's. The moment after a read is the one before the next call, or
// the one after the pass.
func (w *world) reach(name string) {
	if act := w.act; act != nil {
		if w.moments++; w.moment == name || w.moment == strconv.Itoa(w.moments) {
			w.act = nil
			w.calls = append(w.calls, "-- the moment "+name)
			act()
		}
	}
}

// at runs the operator, and acts at the story's moment, or else once the owner is ready.
func (w *world) at(act func()) {
	w.t.Helper()
	w.act = act
	w.until(func() bool { return w.act == nil || w.isReady() })
	if w.act != nil {
		w.act, w.missedMoment = nil, true
		act()
	}
}

// stopAt runs the operator up to the story's moment, and lets the controllers come to rest.
func (w *world) stopAt() {
	w.t.Helper()
	w.atReads, w.onlyAfterWrites = false, true
	w.at(func() { w.down = true })
	w.Rest()
	w.down = false
}
