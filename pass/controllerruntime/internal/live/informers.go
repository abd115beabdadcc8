package live

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/rbac"
)

const (
	// A kind that could not be watched is tried again this seldom, so that many owners share one attempt.
	retryWanted, retryUnwanted = 2 * time.Second, 5 * time.Minute
	// An informer may take grace to sync before its permissions are in doubt, and patience before the pass gives up.
	grace, patience = 10 * time.Second, 30 * time.Second
)

// Informers are the Source behind a manager's cache. Each is started when a pass first needs its kind, and only after a
// look at whether it can sync: one that cannot would hold up the start of the manager and of every controller.
type Informers struct {
	cluster  cluster.Cluster
	metadata metadata.Interface
	catalog  *Catalog
	waker    *Waker
	watches  map[*Kind]*watch
}

type watch struct {
	synced atomic.Pointer[Index]

	mu       sync.Mutex
	index    *Index // nil until the informer has been started
	handler  toolscache.ResourceEventHandlerRegistration
	resource schema.GroupVersionResource
	uncached *bool // once it is known
	started  time.Time

	tried time.Time
	err   error // of that attempt
}

// NewInformers sends no request.
func NewInformers(c cluster.Cluster, catalog *Catalog, waker *Waker) (*Informers, error) {
	config := rest.CopyConfig(c.GetConfig())
	config.QPS = -1 // the few requests all come at the start, which a limit would only slow down
	reader, err := metadata.NewForConfigAndClient(config, c.GetHTTPClient())
	s := &Informers{cluster: c, metadata: reader, catalog: catalog, waker: waker, watches: map[*Kind]*watch{}}
	for _, kind := range catalog.kinds {
		s.watches[kind] = &watch{}
	}
	return s, err
}

// Open waits for the kind's informer, unless a permission is missing.
func (s *Informers) Open(ctx context.Context, kind *Kind, need Need) (*Index, error) {
	w := s.watches[kind]
	if index := w.synced.Load(); index != nil {
		return index, nil
	}
	var failed error
	timedOut := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, patience, true, func(ctx context.Context) (bool, error) {
		failed = s.advance(ctx, kind, w, need)
		return failed != nil || w.synced.Load() != nil, nil
	})
	if failed == nil && timedOut != nil {
		failed = fmt.Errorf("the cache of %s has not synced yet: %w", kind.Kind, timedOut)
	}
	if failed != nil {
		return nil, failed
	}
	return w.synced.Load(), nil
}

// IsNamespaced opens the kind first, which spares the mapper a discovery on each pass for one that the server lacks.
func (s *Informers) IsNamespaced(ctx context.Context, kind *Kind, need Need) (bool, error) {
	if _, err := s.Open(ctx, kind, need); err != nil && !errors.As(err, new(rbac.Rule)) && !errors.Is(err, errUnwatched) {
		return false, err
	}
	return apiutil.IsGVKNamespaced(kind.GroupVersionKind, s.cluster.GetRESTMapper())
}

// advance takes the next step towards an informer that has synced, and returns what is in the way.
func (s *Informers) advance(ctx context.Context, kind *Kind, w *watch, need Need) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	pause := retryWanted
	if errors.Is(w.err, errUnwatched) || meta.IsNoMatchError(w.err) && !need.Wanted { // a settled owner is not to cost requests
		pause = retryUnwanted
	}
	switch {
	case w.index != nil && w.handler.HasSynced():
		w.synced.Store(w.index)
		return nil
	case time.Since(w.tried) < pause, w.index != nil && time.Since(w.started) < grace:
		return w.err
	case w.index == nil:
		w.err = s.start(ctx, kind, w, need)
	default: // the cache does not tell which namespaces it covers, and by default that is all
		w.err = w.excuse(probe(ctx, s.metadata, w.resource, ""))
	}
	w.tried = time.Now()
	return w.err
}

func (s *Informers) start(ctx context.Context, kind *Kind, w *watch, need Need) error {
	mapping, err := s.cluster.GetRESTMapper().RESTMapping(kind.GroupKind(), kind.Version)
	if err != nil {
		return err
	}
	if w.resource = mapping.Resource; mapping.Scope.Name() != meta.RESTScopeNameNamespace {
		need.Namespace = ""
	}
	refused := probe(ctx, s.metadata, w.resource, need.Namespace)
	if refused != nil && !errors.As(refused, new(rbac.Rule)) {
		return refused
	}
	if w.uncached == nil {
		w.uncached = new(bool)
		*w.uncached = isUncached(ctx, s.cluster, kind, need.Namespace, refused != nil)
	}
	if refused != nil {
		return w.excuse(refused)
	}
	prototype := kind.New()
	if *w.uncached {
		prototype = Blank(&metav1.PartialObjectMetadata{}, kind.GroupVersionKind)
	}
	informer, err := s.cluster.GetCache().GetInformer(ctx, prototype, cache.BlockUntilSynced(false))
	if err != nil {
		return err
	}
	index := newIndex(kind, s.catalog.Owner, need.Owner.GetNamespace() != "")
	if w.handler, err = informer.AddEventHandler(s.feed(kind, index)); err == nil {
		w.index, w.started = index, time.Now()
	}
	return err
}

// excuse lets an operator do without list and watch on a kind that it does not cache.
func (w *watch) excuse(err error) error {
	if *w.uncached && errors.As(err, new(rbac.Rule)) {
		return errUnwatched
	}
	return err
}

// feed changes the index before it wakes anyone, so that a reconcile sees what it was woken for.
func (s *Informers) feed(kind *Kind, index *Index) toolscache.ResourceEventHandler {
	wake := func(object any) { s.waker.wake(s.catalog, kind, index.relations, object.(client.Object)) }
	// The index fails only for what has no name.
	return toolscache.ResourceEventHandlerDetailedFuncs{
		AddFunc: func(object any, isInInitialList bool) {
			if _ = index.Add(object); !isInInitialList { // whoever needs the list is waiting for it
				wake(object)
			}
		},
		UpdateFunc: func(old, object any) {
			if _ = index.Update(object); old.(client.Object).GetResourceVersion() != object.(client.Object).GetResourceVersion() {
				wake(old)
				wake(object)
			}
		},
		DeleteFunc: func(object any) {
			_ = index.Delete(object)
			if tombstone, is := object.(toolscache.DeletedFinalStateUnknown); is {
				object = tombstone.Obj
			}
			if object != nil {
				wake(object)
			}
		},
	}
}
