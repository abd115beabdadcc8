package passtest

import (
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/apiserver"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/cache"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/controllers"
	"github.com/reconcilekit/reconcilekit/pass/passtest/internal/trace"
)

// epoch is where every cluster's clock starts.
var epoch = time.Date(2025, time.January, 1, 0, 0, 0, 0, time.UTC)

// A Cluster is an API server with its controllers and a kubelet. Nothing happens in it between two calls of its methods.
type Cluster struct {
	t           testing.TB
	server      *apiserver.Server
	controllers *controllers.Manager
	cache       *cache.Cache
	trace       trace.Trace

	hooks      []*func(Request) error
	invariants []func() error
	taken      int // the entries of the trace that TakeCalls has seen

	queue       *queue // while Settle or Until runs
	disturbance disturbance
	calls       []attempt // those of the operator that Explore can disturb
	recovery    int       // the quick retries that are left after a lost answer
	failed      bool
}

// New returns a cluster that holds the objects. It plays the API server, the controllers and the kubelet.
//
// The objects are copied, and count as having been there before: each gets its defaults, and keeps any UID, generation
// and status. The scheme names the Go types of custom resources, and may be nil. A kind that it lacks is kept
// unstructured.
func New(t testing.TB, scheme *runtime.Scheme, objects ...pass.Object) *Cluster {
	t.Helper()
	server := apiserver.New(scheme, epoch)
	c := &Cluster{t: t, server: server, controllers: controllers.New(server), cache: cache.New(server)}
	server.Admit, server.Watch, server.Audit = c.admit, c.cache.Watch, c.audit
	for i, object := range objects {
		stored, err := c.encode(pass.Create, object)
		if err == nil {
			err = server.Seed(stored)
		}
		if err != nil {
			c.fail("New cannot store object %d: %v", i, err)
			break
		}
		c.trace.Add(trace.Entry{
			Request: apiserver.Request{Call: pass.Call{Verb: pass.Create, Object: stored}, User: Administrator},
			Change:  apiserver.Change{Key: apiserver.KeyOf(stored), New: stored},
		})
	}
	c.controllers.CountQuotas()
	return c
}

// Send is the operator's [pass.Send]. Its errors are those of a real server. What the cluster does not model is an
// error around [errors.ErrUnsupported] that says so.
func (c *Cluster) Send(call pass.Call) error {
	if c.queue != nil {
		return c.queue.send(call)
	}
	return c.send(apiserver.Request{Call: call, User: Operator})
}

// Live returns a copy of every object as the operator's cache shows it, by kind, namespace and name. Each is typed if
// its kind has a Go type.
func (c *Cluster) Live() []runtime.Object {
	if c.queue == nil {
		c.cache.CatchUp() // Explore disturbs the operator, and not the story
	}
	var live []runtime.Object
	for _, object := range c.cache.Objects() {
		live = append(live, object.DeepCopyObject())
	}
	return live
}

// Now returns the cluster's time. It moves only by [Cluster.Advance], [Cluster.Settle] and [Cluster.Until].
func (c *Cluster) Now() time.Time { return c.server.Now }

// TakeCalls returns the operator's calls that have reached the server since the last TakeCalls.
func (c *Cluster) TakeCalls() []Request {
	var calls []Request
	for _, entry := range c.trace.Entries[c.taken:] {
		if entry.User == Operator {
			entry.Object = apiserver.Copy(entry.Object)
			calls = append(calls, Request{Call: entry.Call, User: Operator, Err: entry.Err})
		}
	}
	c.taken = len(c.trace.Entries)
	return calls
}

// send makes a client's request, and decodes the answer into its object.
func (c *Cluster) send(r apiserver.Request) (err error) {
	into := r.Object
	if r.Object, err = c.encode(r.Verb, into); err != nil {
		return err
	}
	r.Patch = slices.Clone(r.Patch)
	answer, err := c.server.Do(r)
	if err != nil || answer == nil {
		return err
	}
	return apiserver.Decode(answer, into)
}

// encode returns what the server gets of a client's object: all of it, or only its name.
func (c *Cluster) encode(verb pass.Verb, object pass.Object) (pass.Object, error) {
	switch _, partial := object.(*metav1.PartialObjectMetadata); {
	case isnil.Pointer(object):
		return nil, errors.New("passtest: the object is nil")
	case verb == pass.Update && partial:
		return nil, errors.New("passtest: an Update with only the metadata would erase the rest of the object")
	case verb == pass.Create, verb == pass.TryCreate, verb == pass.Update:
		return c.server.Encode(object)
	}
	return c.server.Target(object)
}

func (c *Cluster) admit(r apiserver.Request, old pass.Object) error {
	for _, hook := range slices.Clone(c.hooks) {
		request := Request{Call: r.Call, User: r.User}
		if old != nil {
			request.Old = apiserver.Copy(old)
		}
		switch r.Verb {
		case pass.Get:
			request.Object = apiserver.Copy(r.Object)
		case pass.Delete, pass.Orphan, pass.Evict, pass.TryEvict:
			request.Object = apiserver.Copy(old)
		case pass.Create, pass.TryCreate, pass.Update, pass.Patch: // the hook may change it
		}
		if err := (*hook)(request); err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) audit(r apiserver.Request, change apiserver.Change, err error) {
	entry := trace.Entry{Request: r, Change: change, Err: err, At: c.Now().Sub(epoch)}
	if entry.Changed() || err != nil || r.User == Operator {
		c.trace.Add(entry)
	}
	if !entry.Changed() {
		return
	}
	if c.queue != nil {
		c.queue.observe(r.User, change)
	}
	for _, invariant := range c.invariants {
		if err := invariant(); err != nil {
			c.fail("an invariant is broken after %s by %s: %s", trace.Describe(r.Call, nil), r.User, c.trace.Secrets().Hide(err.Error()))
		}
	}
}

func (c *Cluster) note(entry trace.Entry) {
	entry.At = c.Now().Sub(epoch)
	c.trace.Add(entry)
}

// fail ends the test. A testing.TB whose Fatalf returns gets only the first failure.
func (c *Cluster) fail(format string, args ...any) {
	c.t.Helper()
	if !c.failed {
		c.failed = true
		c.t.Fatalf("passtest: %s%s", fmt.Sprintf(format, args...), c.report())
	}
}

func (c *Cluster) report() string {
	report := "\n\nWhat happened:" + c.trace.String()
	if c.disturbance.name != "" {
		report += c.disturbance.report(c.t)
	}
	return report
}
