// Package apiserver is the API server of package passtest. It follows Kubernetes 1.34.
package apiserver

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/pass"
)

// A Request is a call whose Object is in the stored form, and is the server's to keep.
type Request struct {
	pass.Call
	User string
	// Foreground makes a Delete wait for the dependents. Force gives a pod no grace period.
	Foreground, Force bool
}

// A Server answers requests from its Store.
type Server struct {
	Store
	Codec
	Now time.Time

	// Admit stands for authorization and webhooks. It may change the Object of a Create, an Update or a Patch.
	Admit func(r Request, old pass.Object) error
	// Watch is told of each change, and Audit of each request once it has its answer.
	Watch func(Change)
	Audit func(r Request, change Change, err error)

	created map[Key]int                   // how often each name, or prefix of a name, has been used
	used    map[types.UID]bool            // a seeded object may bring a UID from another run
	served  map[schema.GroupKind]resource // the kinds that have had an object
}

// resource is what the first object of a kind has shown about it.
type resource struct {
	version    string
	namespaced bool
}

// New returns an empty server.
func New(scheme *runtime.Scheme, now time.Time) *Server {
	return &Server{
		Codec: Codec{Scheme: scheme}, Now: now, created: map[Key]int{}, used: map[types.UID]bool{}, served: map[schema.GroupKind]resource{},
		Admit: func(Request, pass.Object) error { return nil }, Watch: func(Change) {}, Audit: func(Request, Change, error) {},
	}
}

// Do answers a request. The answer is read-only.
func (s *Server) Do(r Request) (pass.Object, error) {
	answer, change, err := s.route(r)
	if change.Old != nil || change.New != nil {
		s.commit(change)
	}
	s.Audit(r, change, err)
	return answer, err
}

// route returns the answer to a request, and the change that it makes.
func (s *Server) route(r Request) (pass.Object, Change, error) {
	key := KeyOf(r.Object)
	if err := s.checkRoute(r, key); err != nil {
		return nil, Change{}, err
	}
	if r.Verb == pass.Create || r.Verb == pass.TryCreate {
		return s.create(r)
	}
	// A hook may itself write the object. The request then starts again, as it does after a race in a real server.
	for range 3 {
		old := s.Lookup(key)
		answer, change, err := s.routeExisting(r, key, old)
		if err != nil || s.Lookup(key) == old {
			return answer, change, err
		}
	}
	return nil, Change{}, conflict(key, modified)
}

func (s *Server) routeExisting(r Request, key Key, old pass.Object) (pass.Object, Change, error) {
	if r.Verb == pass.Get {
		if err := s.Admit(r, old); err != nil {
			return nil, Change{}, err
		}
	}
	switch {
	case old == nil:
		return nil, Change{}, apierrors.NewNotFound(resourceOf(key.Kind), key.Name)
	case r.Verb == pass.Get:
		return old, Change{}, nil
	case r.Verb == pass.Update, r.Verb == pass.Patch:
		return s.update(r, old)
	}
	change, err := s.delete(r, old)
	return nil, change, err
}

func (s *Server) checkRoute(r Request, key Key) error {
	kind := r.Object.GetObjectKind().GroupVersionKind()
	served, known := s.served[key.Kind]
	namespaced := served.namespaced || builtin.Is(key.Kind) && !builtin.ClusterScoped(key.Kind)
	switch creates := r.Verb == pass.Create || r.Verb == pass.TryCreate; {
	case r.Verb < pass.Get || r.Verb > pass.TryEvict:
		return fmt.Errorf("passtest: unknown verb %v", r.Verb)
	case r.Subresource != "" && r.Verb != pass.Update && r.Verb != pass.Patch:
		return NotModelled("%v of the subresource %s", r.Verb, r.Subresource)
	case known && served.version != kind.Version:
		return NotModelled("the conversion of a %s from %s to %s", kind.Kind, served.version, kind.Version)
	case creates && unmodelled[key.Kind] != "":
		return NotModelled("a %s (%s)", kind.Kind, unmodelled[key.Kind])
	case namespaced && key.Namespace == "":
		return fmt.Errorf("passtest: %s needs a namespace", key)
	case !creates && key.Name == "":
		return errors.New("resource name may not be empty")
	}
	return nil
}

func (s *Server) commit(change Change) {
	if change.New != nil {
		change.New.SetResourceVersion(s.nextVersion())
	}
	if change.Old == nil {
		s.created[change.Key]++
		s.used[change.New.GetUID()] = true
		s.served[change.Key.Kind] = resource{change.New.GetObjectKind().GroupVersionKind().Version, change.Key.Namespace != ""}
	}
	s.Apply(change)
	s.Watch(change)
}

// Serves reports whether the kind exists, and whether its objects have a namespace. A custom resource exists from
// its first object on.
func (s *Server) Serves(kind schema.GroupKind) (exists, namespaced bool) {
	if builtin.Is(kind) {
		return true, !builtin.ClusterScoped(kind)
	}
	served, exists := s.served[kind]
	return exists, served.namespaced
}

// Seed stores an object as if it had been there before: with the UID, generation and status that it has, and with
// no admission. Only what the controllers cannot do without is validated.
func (s *Server) Seed(object pass.Object) error {
	key := KeyOf(object)
	if err := s.checkRoute(Request{Call: pass.Call{Verb: pass.Create, Object: object}}, key); err != nil {
		return err
	}
	if s.Lookup(key) != nil || s.ByUID(object.GetUID()) != nil {
		return fmt.Errorf("passtest: %s has the name or the UID of another object", key)
	}
	if object.GetUID() == "" {
		object.SetUID(s.newUID(key))
	}
	if object.GetCreationTimestamp().Time.IsZero() {
		object.SetCreationTimestamp(metav1.NewTime(s.Now))
	}
	if object.GetGeneration() == 0 && hasGeneration(key.Kind) {
		object.SetGeneration(1)
	}
	setDefaults(object)
	prepare(object)
	if errs := validateSelector(object); len(errs) > 0 {
		return apierrors.NewInvalid(key.Kind, key.Name, errs)
	}
	if service, ok := object.(*corev1.Service); ok {
		if errs := allocate(&s.Store, service, nil, false); len(errs) > 0 {
			return apierrors.NewInvalid(key.Kind, key.Name, errs)
		}
	}
	s.commit(Change{Key: key, New: object})
	return nil
}

// newUID depends on the name and on how often it has been used, so that two runs of a story give the same UIDs even
// if they create their objects in another order.
func (s *Server) newUID(key Key) types.UID {
	for n := s.created[key]; ; n++ {
		sum := sha256.Sum256(fmt.Append(nil, key.Kind, "/", key.Namespace, "/", key.Name, "/", n))
		if uid := types.UID(fmt.Sprintf("%x-%x-%x-%x-%x", sum[:4], sum[4:6], sum[6:8], sum[8:10], sum[10:16])); !s.used[uid] {
			return uid
		}
	}
}
