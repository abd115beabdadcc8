package controllerruntime

import (
	"context"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/cluster"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/conditions"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/live"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/simulated"
)

// Options say what a [Kit] is for. Manager and Owner are required.
type Options struct {
	// Manager is the field manager. It is stored in every child, so it must stay the same across releases.
	Manager string
	// Owner is an empty object of the kind that you reconcile, typed or unstructured.
	Owner client.Object
	// Kinds has an empty object for each kind of child, typed or unstructured. Keep naming a kind after its last child
	// has gone from your code, or those that exist are not pruned. What a Keeper reads need not be named.
	Kinds []client.Object
	// Recorder takes the Events. The default is the manager's, under the name Manager.
	Recorder events.EventRecorder
}

// A Kit connects package children to one controller. It is safe for concurrent use.
type Kit struct {
	manager  string
	client   client.Client
	recorder events.EventRecorder
	send     func(context.Context) pass.Send
	now      func() time.Time
	reported func(pass.Outcome)

	owner      client.Object
	ownerKind  schema.GroupVersionKind
	conditions conditions.Field

	catalog live.Catalog
	source  live.Source
	waker   live.Waker
	version serverVersion
	memory  memory
}

// New returns the Kit for a manager, or for any other cluster of controller-runtime. It sends no request.
func New(manager cluster.Cluster, options Options) (*Kit, error) {
	if isnil.Pointer(manager) {
		return nil, invalid(field.Required(field.NewPath("manager"), ""))
	}
	k, err := newKit(manager.GetClient(), manager.GetAPIReader(), options)
	if err != nil {
		return nil, err
	}
	if k.recorder == nil {
		k.recorder = manager.GetEventRecorder(asName(options.Manager))
	}
	k.version.ask = versionOf(manager)
	if k.source, err = live.NewInformers(manager, &k.catalog, &k.waker); err != nil {
		return nil, err
	}
	return k, nil
}

// NewWithClient returns a Kit for tests, on controller-runtime's fake client or on one that has no cache. Each pass lists
// all objects of its kinds. Without a Recorder, Events are dropped. Package kittest makes one on a passtest.Cluster.
func NewWithClient(c client.Client, options Options) (*Kit, error) {
	if isnil.Pointer(c) {
		return nil, invalid(field.Required(field.NewPath("client"), ""))
	}
	k, err := newKit(c, c, options)
	if err != nil {
		return nil, err
	}
	if k.recorder == nil {
		k.recorder = &events.FakeRecorder{}
	}
	lister := &live.Lister{Catalog: &k.catalog, Client: c}
	if c, is := c.(simulated.Client); is {
		s := c.Simulation()
		lister.All, k.now, k.reported = s.Live, s.Now, s.Reported
		k.send = func(ctx context.Context) pass.Send { return logged(ctx, s.Send) }
		k.version.ask = func(context.Context) (string, error) { return s.Version, nil }
	}
	k.source = lister
	return k, nil
}

func invalid(cause error) error { return fmt.Errorf("%w: %w", pass.ErrInvalid, cause) }

func newKit(c client.Client, server client.Reader, options Options) (*Kit, error) {
	kindOf := func(path *field.Path, object client.Object) (schema.GroupVersionKind, error) {
		if isnil.Pointer(object) {
			return schema.GroupVersionKind{}, invalid(field.Required(path, ""))
		}
		gvk, err := apiutil.GVKForObject(object, c.Scheme())
		if err != nil {
			return gvk, invalid(field.Invalid(path, field.OmitValueType{}, err.Error()))
		}
		return gvk, nil
	}
	if options.Manager == "" {
		return nil, invalid(field.Required(field.NewPath("Manager"), ""))
	}
	ownerKind, err := kindOf(field.NewPath("Owner"), options.Owner)
	if err != nil {
		return nil, err
	}
	k := &Kit{
		manager: options.Manager, client: c, recorder: options.Recorder, now: time.Now, reported: func(pass.Outcome) {},
		send:  func(ctx context.Context) pass.Send { return Send(ctx, c, server) },
		owner: options.Owner, ownerKind: ownerKind, conditions: conditions.Of(options.Owner),
		catalog: live.Catalog{Owner: ownerKind.GroupKind()},
	}
	for i, object := range options.Kinds {
		path := field.NewPath("Kinds").Index(i)
		gvk, err := kindOf(path, object)
		if err != nil {
			return nil, err
		}
		if k.catalog.Find(gvk.GroupKind()) != nil {
			return nil, invalid(field.Duplicate(path, gvk.Kind))
		}
		k.catalog.Add(gvk, object)
	}
	k.catalog.Complete(c.Scheme())
	return k, nil
}

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// Watch makes every object that a pass reads wake its owner, and returns the builder. Give that its For, and no Owns
// for the Kinds: those would keep the controller from starting while a CRD or a permission is missing.
func (k *Kit) Watch(b *builder.Builder) *builder.Builder {
	return b.WatchesRawSource(source.Func(func(_ context.Context, q queue) error {
		k.waker.Notify(func(owner types.NamespacedName) { q.Add(reconcile.Request{NamespacedName: owner}) })
		return nil
	})).Watches(live.Blank(k.owner, k.ownerKind), handler.Funcs{
		// A pass may have compared its Ready with an earlier one, and a predicate on For would hide that the cache has caught up.
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			if !equality.Semantic.DeepEqual(k.conditions.Ready(e.ObjectOld), k.conditions.Ready(e.ObjectNew)) {
				q.Add(reconcile.Request{NamespacedName: client.ObjectKeyFromObject(e.ObjectNew)})
			}
		},
		DeleteFunc: func(_ context.Context, e event.DeleteEvent, _ queue) {
			k.waker.Forget(client.ObjectKeyFromObject(e.Object))
			k.memory.forget(e.Object)
		},
	})
}
