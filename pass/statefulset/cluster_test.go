package statefulset_test

// This file lets a test give each controller of a passtest.Cluster its turn by hand.

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

type cluster struct {
	*passtest.Cluster
	t       testing.TB
	version int // counts the changes
	webhook func(*appsv1.StatefulSet)
	hasTurn func(passtest.Request) bool
}

const setKind, podKind, claimKind, revisionKind = "StatefulSet", "Pod", "PersistentVolumeClaim", "ControllerRevision"

var errNoTurn = errors.New("it is not this controller's turn")

func (c *cluster) open(objects ...pass.Object) {
	c.Cluster = passtest.New(c.t, nil, objects...)
	c.Invariant(func() error { c.version++; return nil })
	c.Hook(func(r passtest.Request) error {
		if r.User != passtest.Operator && r.User != passtest.Administrator && !c.hasTurn(r) {
			return errNoTurn
		}
		if set, is := r.Object.(*appsv1.StatefulSet); is && c.webhook != nil && r.User == passtest.Operator && r.Writes() {
			c.webhook(set)
		}
		return nil
	})
}

func kindOf(o pass.Object) string { return reflect.TypeOf(o).Elem().Name() }

func (c *cluster) json(value any) []byte {
	text, err := json.Marshal(value)
	require.NoError(c.t, err)
	return text
}

// objects has the set and all that comes of it, by kind and name.
func (c *cluster) objects() map[string]pass.Object {
	all := map[string]pass.Object{}
	for _, o := range passtest.List[pass.Object](c.Cluster) {
		if slices.Contains([]string{setKind, podKind, claimKind, revisionKind}, kindOf(o)) {
			all[kindOf(o)+"/"+o.GetName()] = o
		}
	}
	return all
}

func list[T any, P interface {
	*T
	pass.Object
}](c *cluster) (all []T) {
	for _, o := range passtest.List[P](c.Cluster) {
		all = append(all, *o)
	}
	return all
}

func (c *cluster) set() *appsv1.StatefulSet {
	for _, set := range passtest.List[*appsv1.StatefulSet](c.Cluster) {
		if set.Name == "db" {
			return set
		}
	}
	return nil
}

// edit changes an object, if there is one.
func edit[T pass.Object](c *cluster, name string, change func(T)) {
	for _, o := range passtest.List[T](c.Cluster) {
		if o.GetName() == name {
			c.Edit(o, func() { change(o) })
		}
	}
}

// rewrite is edit for what no server lets change. The cluster starts again, as if the object had always been so.
func rewrite[T pass.Object](c *cluster, name string, change func(T)) {
	all := passtest.List[pass.Object](c.Cluster)
	for _, o := range all {
		if typed, is := o.(T); is && o.GetName() == name {
			change(typed)
		}
	}
	c.open(all...)
}

// add makes an object as it is given, with its status.
func (c *cluster) add(o pass.Object) {
	o.SetUID("")
	o.SetResourceVersion("")
	c.open(append(passtest.List[pass.Object](c.Cluster), o)...)
}

// remove takes an object away at once.
func (c *cluster) remove(key string) {
	o := c.objects()[key]
	if o == nil {
		return
	}
	c.Delete(o, metav1.DeletePropagationBackground)
	c.run(func(r passtest.Request) bool { return r.User == "kubelet" && r.Object.GetUID() == o.GetUID() })
}

func (c *cluster) removeAll() {
	c.open(slices.DeleteFunc(passtest.List[pass.Object](c.Cluster), func(o pass.Object) bool { return c.objects()[kindOf(o)+"/"+o.GetName()] != nil })...)
}

// terminate begins a deletion. A set leaves its pods.
func (c *cluster) terminate(o pass.Object) {
	c.Delete(o, map[bool]metav1.DeletionPropagation{true: metav1.DeletePropagationOrphan, false: metav1.DeletePropagationBackground}[kindOf(o) == setKind])
}

func (c *cluster) run(hasTurn func(passtest.Request) bool) {
	c.hasTurn = hasTurn
	for steps := 0; c.Step(); steps++ {
		require.Less(c.t, steps, 1000, "the controllers never rest")
	}
}

func (c *cluster) runAs(users ...string) {
	c.run(func(r passtest.Request) bool { return slices.Contains(users, r.User) })
}

func (c *cluster) collect() { c.runAs("garbage-collector") }
func (c *cluster) control() { c.runAs("statefulset-controller") }
func (c *cluster) resizer() { c.runAs("volume-controller") }

// kubelet binds claims, and runs and resizes pods. The image "broken" never gets ready, and 100 CPUs or more are infeasible.
func (c *cluster) kubelet() {
	defer c.Inject(passtest.StalledGrowth, "*")()
	for _, pod := range list[corev1.Pod](c) {
		if container := pod.Spec.Containers[0]; container.Image == "broken" {
			defer c.Inject(passtest.Unready, pod.Name)()
		} else if container.Resources.Requests.Cpu().Value() >= 100 {
			defer c.Inject(passtest.InfeasibleResize, pod.Name)()
		}
	}
	c.runAs("volume-controller", "scheduler", "kubelet")
}
