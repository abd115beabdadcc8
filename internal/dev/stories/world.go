package stories

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
)

const background, orphan, foreground = metav1.DeletePropagationBackground, metav1.DeletePropagationOrphan, metav1.DeletePropagationForeground

// A world is an owner in a namespace of its own, and its operator. A story changes the spec before start, or in edit.
type world struct {
	Cluster
	spec
	operator

	t          testing.TB
	namespace  string
	finalizers []string             // the owner's
	uids       map[string]types.UID // of the pods and claims, when they were last noted
}

func newWorld(t testing.TB, c Cluster, p Pass) *world {
	w := &world{Cluster: c, t: t, namespace: c.Namespace()}
	w.pass, w.frozen = p, map[string][]pass.Object{}
	if p != Children {
		w.set = newStatefulSet()
	}
	return w
}

func (w *world) named(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: w.namespace, Name: name}
}

func (w *world) app() *shop.App { return &shop.App{ObjectMeta: w.named("app")} }

// createOwner creates one that asks for the spec as it is now.
func (w *world) createOwner() {
	app := w.app()
	app.Finalizers, app.Spec.Edits = w.finalizers, len(w.specs)
	w.specs, w.lastReady = append(w.specs, w.clone()), nil
	w.Create(app)
}

// start creates the owner, settles, and forgets what that took.
func (w *world) start() {
	w.t.Helper()
	stops := w.stops
	w.stops = false
	w.createOwner()
	w.settle()
	w.stops, w.writes, w.events = stops, nil, nil
	w.noteUIDs()
}

// edit makes a new generation of the owner.
func (w *world) edit(edit func()) {
	edit()
	app := w.app()
	w.Edit(app, func() { app.Spec.Edits = len(w.specs) })
	w.specs = append(w.specs, w.clone())
}

// orphanOwner deletes it with --cascade=orphan, and returns when it is gone or waits only for the operator's finalizer.
func (w *world) orphanOwner() {
	w.Delete(w.app(), orphan)
	w.Await(func() bool { app := w.app(); return !w.Get(app) || slices.Equal(app.Finalizers, []string{finalizer}) })
}

func (w *world) isReady() bool { return w.outcome.Ready.Status == metav1.ConditionTrue }

func (w *world) settle() { w.t.Helper(); w.Settle(w.reconcile, w.isReady) }

// settleAs settles with a Ready of this reason.
func (w *world) settleAs(reason string) {
	w.t.Helper()
	w.Settle(w.reconcile, func() bool { return w.outcome.Ready.Reason == reason })
}

// settleWith settles with a Problem of this reason.
func (w *world) settleWith(reason string) {
	w.t.Helper()
	w.Settle(w.reconcile, func() bool { return slices.Contains(w.problems(), reason) })
}

// idle lets the operator do all that it will, however that ends.
func (w *world) idle() { w.t.Helper(); w.Settle(w.reconcile, func() bool { return true }) }

// finalize settles with the owner gone.
func (w *world) finalize() {
	w.t.Helper()
	w.Settle(w.reconcile, func() bool { return !w.Get(w.app()) })
}

func (w *world) until(reached func() bool) {
	w.t.Helper()
	w.outcome = pass.Outcome{}
	w.Until(w.reconcile, reached)
}

func (w *world) untilWritten(write string) {
	w.t.Helper()
	before := len(w.written(write))
	w.until(func() bool { return len(w.written(write)) > before })
}

// enterGap runs a replacement until the old set is gone.
func (w *world) enterGap() {
	w.t.Helper()
	w.untilWritten("Orphan StatefulSet")
	w.Await(func() bool { return w.liveSet() == nil })
}

// freeze makes the cache show a kind as it is now.
func (w *world) freeze(kind string) (release func()) {
	w.frozen[kind] = slices.DeleteFunc(slices.Clone(w.Objects()), func(o pass.Object) bool { return kindOf(o) != kind })
	return func() { delete(w.frozen, kind) }
}

// evict returns when the pod's successor exists.
func (w *world) evict(name string) {
	old := w.pod(name)
	w.Delete(old, background)
	w.Await(func() bool { pod := w.pod(name); return pod != nil && pod.UID != old.UID })
}

func (w *world) written(prefix string) (writes []string) {
	for _, write := range w.writes {
		if rest, found := strings.CutPrefix(write, prefix); found {
			writes = append(writes, strings.TrimSpace(rest))
		}
	}
	return writes
}

func (w *world) deletedPods() []string { return w.written("Delete Pod ") }

func (w *world) problems() (reasons []string) {
	for _, problem := range w.outcome.Problems {
		reasons = append(reasons, problem.Reason)
	}
	return reasons
}

// list returns the namespace's objects of one type.
func list[T pass.Object](w *world) (objects []T) {
	for _, o := range w.Objects() {
		if typed, ok := o.(T); ok && o.GetNamespace() == w.namespace {
			objects = append(objects, typed)
		}
	}
	return objects
}

// get returns the server's copy of an object of the namespace, or nil.
func get[T any, P interface {
	*T
	pass.Object
}](w *world, name string) P {
	object := P(new(T))
	object.SetNamespace(w.namespace)
	if object.SetName(name); !w.Get(object) {
		return nil
	}
	return object
}

func (w *world) pod(name string) *corev1.Pod  { return get[corev1.Pod](w, name) }
func (w *world) liveSet() *appsv1.StatefulSet { return get[appsv1.StatefulSet](w, "db") }

func (w *world) password() string {
	secret := get[corev1.Secret](w, "credentials")
	require.NotNil(w.t, secret, "the Secret is gone")
	require.NotEmpty(w.t, secret.Data["password"])
	return string(secret.Data["password"])
}

func (w *world) images() (images []string) {
	for _, pod := range list[*corev1.Pod](w) {
		images = append(images, pod.Spec.Containers[0].Image)
	}
	return images
}

func (w *world) currentUIDs() map[string]types.UID {
	uids := map[string]types.UID{}
	for _, o := range list[pass.Object](w) {
		if kind := kindOf(o); (kind == podKind || kind == claimKind) && o.GetDeletionTimestamp() == nil {
			uids[o.GetName()] = o.GetUID()
		}
	}
	return uids
}

func (w *world) noteUIDs() { w.uids = w.currentUIDs() }

// requireSame says that these pods and claims, or else all, are the ones that were noted, and that none is being deleted.
func (w *world) requireSame(names ...string) {
	w.t.Helper()
	now := w.currentUIDs()
	if len(names) == 0 {
		for name := range w.uids {
			names = append(names, name)
		}
	}
	require.NotEmpty(w.t, names)
	for _, name := range names {
		require.Contains(w.t, now, name, "it is gone, or going")
		require.Equal(w.t, w.uids[name], now[name], "%s has been replaced", name)
	}
}

// requireGrown holds the end of a replacement to all that must be so.
func (w *world) requireGrown() {
	w.t.Helper()
	w.requireSame()
	set, app := w.liveSet(), get[shop.App](w, "app")
	require.Equal(w.t, "2Gi", sizeOf(&set.Spec.VolumeClaimTemplates[0]))
	require.Len(w.t, set.OwnerReferences, 1)
	require.True(w.t, metav1.IsControlledBy(set, app))
	for _, claim := range list[*corev1.PersistentVolumeClaim](w) {
		require.Equal(w.t, "2Gi", sizeOf(claim))
		require.Equal(w.t, "2Gi", claim.Status.Capacity.Storage().String())
	}
	for _, pod := range list[*corev1.Pod](w) {
		require.Len(w.t, pod.OwnerReferences, 1)
		require.True(w.t, metav1.IsControlledBy(pod, set))
	}
}

func (w *world) logOnFailure() {
	if w.t.Failed() {
		calls := slices.Compact(slices.Clone(w.calls))
		w.t.Logf("Ready: %s: %s\nProblems: %v\nError: %v\nLast calls:\n  %s\nEnd:\n%s", w.outcome.Ready.Reason, w.outcome.Ready.Message,
			w.outcome.Problems, w.err, strings.Join(calls[max(len(calls)-40, 0):], "\n  "), w.end())
	}
}
