package controllers

import (
	"encoding/json"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
)

func same[T any](a, b T) (alike bool) { return equal.Values(&a, &b) }

// A client is one controller's way to the server. A write that is refused changes nothing, and is tried again in
// the controller's next step.
type client struct {
	*Manager
	store *apiserver.Store
	user  string
}

func (c *client) now() metav1.Time { return metav1.NewTime(c.server.Now) }

func (c *client) send(r apiserver.Request) bool {
	before := c.store.Version
	r.User = c.user
	_, _ = c.server.Do(r) // the server's audit has the error
	return c.store.Version != before
}

func (c *client) create(object pass.Object) bool {
	kind, _ := c.server.Kind(object) // the controllers make only built-in kinds
	object.GetObjectKind().SetGroupVersionKind(kind)
	return c.send(apiserver.Request{Call: pass.Call{Verb: pass.Create, Object: object}})
}

func (c *client) delete(object pass.Object) bool {
	return c.send(apiserver.Request{Call: pass.Call{Verb: pass.Delete, Object: object}})
}

// update writes an edited copy of a stored object.
func update[T pass.Object](c *client, stored T, subresource string, edit func(T)) bool {
	object := apiserver.Copy(stored)
	edit(object)
	return c.send(apiserver.Request{Call: pass.Call{Verb: pass.Update, Object: object, Subresource: subresource}})
}

// encode returns a stored workload's template as JSON.
func (c *client) encode(workload pass.Object, template *corev1.PodTemplateSpec) string {
	if c.encoded[workload] == "" {
		text, _ := json.Marshal(template) // it was read from JSON
		c.encoded[workload] = string(text)
	}
	return c.encoded[workload]
}

// hash numbers a workload's templates as they appear. A real hash would make the names of revisions differ between
// two runs of a story whose template holds something random, such as the checksum of a password.
func (c *client) hash(workload pass.Object, template *corev1.PodTemplateSpec) string {
	key, text := apiserver.KeyOf(workload), c.encode(workload, template)
	if !slices.Contains(c.templates[key], text) {
		c.templates[key] = append(c.templates[key], text)
	}
	return "rev" + strconv.Itoa(slices.Index(c.templates[key], text)+1)
}

// isAvailable reports whether a pod has been ready for long enough.
func (c *client) isAvailable(pod *corev1.Pod, minReadySeconds int32) (available bool) {
	ready := apiserver.Condition(&pod.Status, corev1.PodReady)
	return ready != nil && (minReadySeconds == 0 || c.reached(ready.LastTransitionTime.Add(seconds(minReadySeconds))))
}

func seconds(n int32) time.Duration { return time.Duration(n) * time.Second }

func count(condition bool) int32 {
	if condition {
		return 1
	}
	return 0
}
