package passtest

// This file has what a test does as the rest of the world.

import (
	"fmt"
	"path"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/controllers"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/trace"
)

// Get reads the object of this kind, namespace and name from the server into object, and reports whether there is one.
func (c *Cluster) Get(object pass.Object) bool {
	c.t.Helper()
	target, err := c.encode(pass.Get, object)
	if err == nil {
		stored := c.server.Lookup(apiserver.KeyOf(target))
		if stored == nil {
			return false
		}
		err = apiserver.Decode(stored, object)
	}
	if err != nil {
		c.fail("Get: %v", err)
	}
	return err == nil
}

// List returns a copy of the server's objects of one Go type, such as *corev1.Pod, by namespace and name. For
// [pass.Object] it returns all.
func List[T pass.Object](c *Cluster) []T {
	var list []T
	for _, object := range c.server.All() {
		if typed, ok := object.(T); ok {
			list = append(list, apiserver.Copy(typed))
		}
	}
	return list
}

// Create creates an object as an administrator, and reads the answer into it. A refusal fails the test.
func (c *Cluster) Create(object pass.Object) {
	c.t.Helper()
	c.administer(apiserver.Request{Call: pass.Call{Verb: pass.Create, Object: object}})
}

// Edit reads an object from the server, calls edit to change it, and writes it back as an administrator. A changed
// status is written too, so a test can play a controller that the cluster lacks. A refusal fails the test.
func (c *Cluster) Edit(object pass.Object, edit func()) {
	c.t.Helper()
	if !c.Get(object) {
		c.fail("Edit: there is no %T called %s/%s", object, object.GetNamespace(), object.GetName())
		return
	}
	edit()
	edited := apiserver.Copy(object)
	c.administer(apiserver.Request{Call: pass.Call{Verb: pass.Update, Object: object}})
	if !apiserver.SameStatus(edited, object) && c.Get(object) {
		edited.SetResourceVersion(object.GetResourceVersion())
		c.administer(apiserver.Request{Call: pass.Call{Verb: pass.Update, Object: edited, Subresource: "status"}})
		c.Get(object)
	}
}

// Delete deletes an object as an administrator, as kubectl delete --cascade --wait=false does. The garbage collector
// and the kubelet do their part in later steps. A refusal fails the test.
func (c *Cluster) Delete(object pass.Object, cascade metav1.DeletionPropagation) {
	c.t.Helper()
	r := apiserver.Request{Call: pass.Call{Verb: pass.Delete, Object: object}}
	switch cascade {
	case metav1.DeletePropagationOrphan:
		r.Verb = pass.Orphan
	case metav1.DeletePropagationForeground:
		r.Foreground = true
	case metav1.DeletePropagationBackground:
	default:
		c.fail("Delete: %q is no propagation policy", cascade)
		return
	}
	c.administer(r)
}

func (c *Cluster) administer(r apiserver.Request) {
	c.t.Helper()
	r.User = Administrator
	if err := c.send(r); err != nil {
		c.fail("the administrator's %v is refused: %s", r.Verb, c.trace.Secrets().Hide(err.Error()))
	}
	if _, isQuota := r.Object.(*corev1.ResourceQuota); isQuota {
		c.controllers.CountQuotas()
	}
}

// Hook adds a function that sees each request of every user before the server validates it. It plays a mutating
// webhook by changing the Object of a creation, an Update or a Patch. It plays a policy, a missing permission or an
// outage by returning an error, which the caller gets as it is. It may use the cluster, to act at just that moment.
//
// Hooks run in the order in which they were added. A controller whose request is refused tries again at each step.
func (c *Cluster) Hook(hook func(Request) error) (remove func()) {
	c.hooks = append(c.hooks, &hook)
	return func() { c.hooks = slices.DeleteFunc(c.hooks, func(h *func(Request) error) bool { return h == &hook }) }
}

// Inject makes something go wrong for the pods, images or claims of a name, also for later ones, until mend is called.
// The name may be a pattern of [path.Match], such as "migrate-*" for the pods of a Job.
func (c *Cluster) Inject(fault Fault, name string) (mend func()) {
	c.t.Helper()
	if _, err := path.Match(name, ""); err != nil || fault < Unready || fault > StalledFileSystem {
		c.fail("Inject needs a Fault and a name or a pattern, and has %v and %q", fault, name)
	}
	injected := &controllers.Fault{Trouble: controllers.Trouble(fault), Pattern: name}
	c.controllers.Faults = append(c.controllers.Faults, injected)
	c.note(trace.Entry{Note: fmt.Sprintf("%s has the fault %v", name, fault)})
	return sync.OnceFunc(func() {
		c.controllers.Faults = slices.DeleteFunc(c.controllers.Faults, func(f *controllers.Fault) bool { return f == injected })
		c.note(trace.Entry{Note: fmt.Sprintf("%s no longer has the fault %v", name, fault)})
	})
}

// Freeze makes [Cluster.Live] show the objects of one kind as they are now, until release is called. Any object of the
// kind names it, such as &corev1.Pod{}.
func (c *Cluster) Freeze(kind pass.Object) (release func()) {
	c.t.Helper()
	target, err := c.encode(pass.Get, kind)
	if err != nil {
		c.fail("Freeze: %v", err)
		return func() {}
	}
	frozen := apiserver.KeyOf(target).Kind
	c.cache.Freeze(frozen)
	return sync.OnceFunc(func() { c.cache.Release(frozen) })
}

// Advance moves the clock forward.
func (c *Cluster) Advance(by time.Duration) {
	c.t.Helper()
	if by < 0 {
		c.fail("Advance: the clock cannot go back")
		return
	}
	c.server.Now = c.server.Now.Add(by)
}

// Step lets the next controller that has work make one write, and reports whether any had. The controllers take turns.
func (c *Cluster) Step() bool { return c.controllers.Step() }

// Invariant adds a check that runs after every change, whoever makes it, and fails the test with its first error.
// It reads the server with [Cluster.Get] and [List].
func (c *Cluster) Invariant(check func() error) { c.invariants = append(c.invariants, check) }
