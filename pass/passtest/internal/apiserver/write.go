package apiserver

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/builtin"
	"github.com/reconcilekit/reconcilekit/internal/equal"
	"github.com/reconcilekit/reconcilekit/pass"
)

const modified = "the object has been modified; please apply your changes to the latest version and try again"

func same[T any](a, b T) bool { return equal.Values(&a, &b) }

// create keeps the order of a real server, since callers learn from it: defaults, admission, validation, quota, and
// only then the name.
func (s *Server) create(r Request) (pass.Object, Change, error) {
	object, dryRun := r.Object, r.Verb == pass.TryCreate
	setDefaults(object)
	if err := admitNew(&s.Store, object); err != nil {
		return nil, Change{}, err
	}
	if err := s.Admit(r, nil); err != nil {
		return nil, Change{}, err
	}
	setDefaults(object)
	if object.GetName() == "" && object.GetGenerateName() != "" {
		s.generateName(object)
	}
	key := KeyOf(object)
	object.SetUID(s.newUID(key))
	object.SetCreationTimestamp(metav1.NewTime(s.Now))
	object.SetDeletionTimestamp(nil)
	object.SetDeletionGracePeriodSeconds(nil)
	if hasGeneration(key.Kind) {
		object.SetGeneration(1)
	}
	copyStatus(object, nil)
	prepare(object)
	if err := s.check(object, nil, dryRun); err != nil {
		return nil, Change{}, err
	}
	switch {
	case object.GetResourceVersion() != "" && !dryRun:
		return nil, Change{}, apierrors.NewInternalError(errors.New("resourceVersion should not be set on objects to be created"))
	case s.Lookup(key) != nil:
		return nil, Change{}, apierrors.NewAlreadyExists(resourceOf(key.Kind), key.Name)
	case dryRun:
		return object, Change{}, nil
	}
	return object, Change{Key: key, New: object}, nil
}

func (s *Server) generateName(object pass.Object) {
	const longest = 58
	prefix := object.GetGenerateName()
	prefix = prefix[:min(len(prefix), longest)]
	for n := 1; object.GetName() == "" || s.created[KeyOf(object)] > 0; n++ {
		object.SetName(fmt.Sprintf("%s%05d", prefix, n))
	}
}

// check validates a new object or, if old is not nil, a changed one, and charges the quotas for it.
func (s *Server) check(object, old pass.Object, dryRun bool) error {
	var errs field.ErrorList
	if service, ok := object.(*corev1.Service); ok {
		before, _ := old.(*corev1.Service)
		errs = allocate(&s.Store, service, before, dryRun)
	}
	key := KeyOf(object)
	if errs = append(errs, validate(object, old)...); len(errs) > 0 {
		return apierrors.NewInvalid(key.Kind, key.Name, errs)
	}
	if err := admitGrowth(&s.Store, object, old); err != nil {
		return err
	}
	charged, err := charge(&s.Store, object, old)
	if err != nil || dryRun {
		return err
	}
	// The charge stands even if the object is then not stored.
	for _, change := range charged {
		s.commit(change)
	}
	return nil
}

func (s *Server) update(r Request, old pass.Object) (pass.Object, Change, error) {
	key := KeyOf(old)
	sent, err := s.body(r, old)
	if err != nil {
		return nil, Change{}, err
	}
	if r.Subresource != "status" {
		setDefaults(sent)
	}
	r.Object = sent
	if err := s.Admit(r, old); err != nil {
		return nil, Change{}, err
	}
	object, err := scoped(r.Subresource, sent, old)
	if err != nil {
		return nil, Change{}, err
	}
	if r.Subresource == "" || r.Subresource == "resize" {
		if err := s.checkUpdate(r.Subresource, object, old); err != nil {
			return nil, Change{}, err
		}
	}
	switch {
	case same(object, old):
		return old, Change{}, nil
	case isFinalized(&s.Store, object):
		return object, Change{Key: key, Old: old}, nil
	}
	return object, Change{Key: key, Old: old, New: object}, nil
}

// body returns the object that an Update or a Patch asks for, once the guards in it have held.
func (s *Server) body(r Request, old pass.Object) (sent pass.Object, err error) {
	key := KeyOf(old)
	if r.Verb == pass.Update {
		sent = Copy(r.Object)
	} else if sent, err = s.patch(old, r.PatchType, r.Patch); err != nil {
		return nil, err
	}
	otherUID := sent.GetUID() != "" && sent.GetUID() != old.GetUID()
	switch version := sent.GetResourceVersion(); {
	case KeyOf(sent) != key:
		return nil, apierrors.NewBadRequest(fmt.Sprintf("the name of the object (%s) does not match the name on the URL (%s)", sent.GetName(), key.Name))
	case otherUID && r.Verb == pass.Update:
		return nil, conflict(key, "Precondition failed: UID in precondition: %v, UID in object meta: %v", sent.GetUID(), old.GetUID())
	case version == "" && !builtin.Is(key.Kind):
		return nil, apierrors.NewInvalid(key.Kind, key.Name, field.ErrorList{
			field.Invalid(metadataPath.Child("resourceVersion"), 0, "must be specified for an update"),
		})
	case version != "" && version != old.GetResourceVersion():
		return nil, conflict(key, modified)
	case otherUID:
		return nil, apierrors.NewInvalid(key.Kind, key.Name, field.ErrorList{field.Invalid(metadataPath.Child("uid"), sent.GetUID(), "field is immutable")})
	}
	return sent, nil
}

// scoped returns the stored object with those parts of the sent one that a subresource can write.
func scoped(subresource string, sent, old pass.Object) (pass.Object, error) {
	if subresource == "" {
		setDefaults(sent)
		copyStatus(sent, old)
		keepServerFields(sent, old)
		return sent, nil
	}
	object := Copy(old)
	pod, isPod := object.(*corev1.Pod)
	switch {
	case subresource == "status" && copyStatus(object, sent):
	case subresource == "resize" && isPod:
		copyResources(pod.Spec.Containers, sent.(*corev1.Pod).Spec.Containers)
		copyResources(pod.Spec.InitContainers, sent.(*corev1.Pod).Spec.InitContainers)
	case subresource == "binding" && isPod:
		pod.Spec.NodeName = sent.(*corev1.Pod).Spec.NodeName
		copyStatus(object, sent)
	case subresource == "status", subresource == "resize":
		return nil, failure(404, metav1.StatusReasonNotFound, "the server could not find the requested resource")
	default:
		return nil, NotModelled("the subresource %s", subresource)
	}
	return object, nil
}

func copyResources(to, from []corev1.Container) {
	for i := range min(len(to), len(from)) {
		if to[i].Name == from[i].Name {
			to[i].Resources, to[i].ResizePolicy = from[i].Resources, from[i].ResizePolicy
		}
	}
}

func keepServerFields(object, old pass.Object) {
	object.SetUID(old.GetUID())
	object.SetResourceVersion(old.GetResourceVersion())
	object.SetGeneration(old.GetGeneration())
	object.SetCreationTimestamp(old.GetCreationTimestamp())
	if old.GetDeletionTimestamp() != nil {
		object.SetDeletionTimestamp(old.GetDeletionTimestamp())
		object.SetDeletionGracePeriodSeconds(old.GetDeletionGracePeriodSeconds())
	}
	if len(object.GetManagedFields()) == 0 {
		object.SetManagedFields(old.GetManagedFields())
	}
}

// checkUpdate is check for a changed object. It also raises the generation.
func (s *Server) checkUpdate(subresource string, object, old pass.Object) error {
	key := KeyOf(old)
	if pod, ok := object.(*corev1.Pod); ok {
		if errs := podRules[subresource](pod, old.(*corev1.Pod)); len(errs) > 0 {
			return apierrors.NewInvalid(key.Kind, key.Name, errs)
		}
	}
	_, isDeployment := object.(*appsv1.Deployment) // its annotations are copied to its ReplicaSets
	if hasGeneration(key.Kind) && (!same(content(object), content(old)) || isDeployment && !same(object.GetAnnotations(), old.GetAnnotations())) {
		object.SetGeneration(old.GetGeneration() + 1)
	}
	return s.check(object, old, false)
}

// isFinalized reports whether an object has been deleted, and nothing holds it any longer.
func isFinalized(store *Store, object pass.Object) bool {
	if object.GetDeletionTimestamp() == nil || len(object.GetFinalizers()) > 0 || ptr.Deref(object.GetDeletionGracePeriodSeconds(), 0) > 0 {
		return false
	}
	if _, ok := object.(*corev1.Namespace); ok {
		for _, other := range store.All() {
			if other.GetNamespace() == object.GetName() {
				return false
			}
		}
	}
	return true
}
