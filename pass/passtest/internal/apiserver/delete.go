package apiserver

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
)

// delete serves Delete, Orphan and the evictions.
func (s *Server) delete(r Request, old pass.Object) (Change, error) {
	key := KeyOf(old)
	if err := s.Admit(r, old); err != nil {
		return Change{}, err
	}
	if r.Verb == pass.Evict || r.Verb == pass.TryEvict {
		if err := admitEviction(&s.Store, old); err != nil {
			return Change{}, err
		}
	}
	switch uid, version := r.Preconditions.UID, r.Preconditions.ResourceVersion; {
	case uid != nil && *uid != old.GetUID():
		return Change{}, conflict(key, "the UID in the precondition (%s) does not match the UID in record (%s). "+
			"The object might have been deleted and then recreated", *uid, old.GetUID())
	case version != nil && *version != old.GetResourceVersion():
		return Change{}, conflict(key, "the ResourceVersion in the precondition (%s) does not match the ResourceVersion in record (%s). "+
			"The object might have been modified", *version, old.GetResourceVersion())
	case r.Verb == pass.TryEvict, ptr.Deref(old.GetDeletionGracePeriodSeconds(), 0) > 0 && !r.Force:
		return Change{}, nil
	}

	object, grace := Copy(old), gracePeriod(old, r.Force)
	object.SetFinalizers(finalizersFor(r, object.GetFinalizers()))
	object.SetDeletionGracePeriodSeconds(&grace)
	if old.GetDeletionTimestamp() == nil {
		object.SetDeletionTimestamp(ptr.To(metav1.NewTime(s.Now.Add(time.Duration(grace) * time.Second))))
		if old.GetGeneration() > 0 {
			object.SetGeneration(old.GetGeneration() + 1)
		}
	}
	if namespace, ok := object.(*corev1.Namespace); ok {
		namespace.Status.Phase = corev1.NamespaceTerminating
	}
	switch {
	case isFinalized(&s.Store, object):
		return Change{Key: key, Old: old}, nil
	case same(object, old):
		return Change{}, nil
	}
	return Change{Key: key, Old: old, New: object}, nil
}

// gracePeriod is zero for all but a pod that a kubelet has to stop.
func gracePeriod(object pass.Object, force bool) int64 {
	pod, ok := object.(*corev1.Pod)
	if !ok || force || pod.Spec.NodeName == "" || Ended(pod) {
		return 0
	}
	return ptr.Deref(pod.Spec.TerminationGracePeriodSeconds, 0)
}

// finalizersFor puts the garbage collector's finalizer for this deletion in the place of any for an earlier one.
func finalizersFor(r Request, finalizers []string) []string {
	wanted := ""
	switch {
	case r.Verb == pass.Orphan:
		wanted = metav1.FinalizerOrphanDependents
	case r.Foreground:
		wanted = metav1.FinalizerDeleteDependents
	case r.Force, r.Verb == pass.Evict: // these name no policy
		return finalizers
	}
	finalizers = slices.DeleteFunc(finalizers, func(name string) bool {
		return name != wanted && (name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents)
	})
	if wanted != "" && !slices.Contains(finalizers, wanted) {
		finalizers = append(finalizers, wanted)
	}
	return finalizers
}
