package controllerruntime

// This file stands between one pass and the server: it gives the pass its objects, and notes what the pass cannot know.

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/live"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/rbac"
)

// ReasonMissingPermission is that of Ready and of a Problem whose message has the RBAC rule to add.
const ReasonMissingPermission = "MissingPermission"

// How soon to look again at what no watch tells of.
const (
	afterConflict = time.Second
	whileMissing  = 10 * time.Second // a CRD or a permission
	whileUnseen   = time.Minute      // an object that exists, and that the cache leaves out
)

type session struct {
	request   children.Request
	next      pass.Send
	ownerKind schema.GroupVersionKind

	listing
	found   live.Found
	missing []pass.Problem // one for each permission
	requeue time.Duration
}

func (s *session) gather(ctx context.Context, k *Kit, waker *live.Waker) (err error) {
	owner := s.request.Owner
	if s.listing, err = list(ctx, &s.request, &k.catalog, k.source); err != nil {
		return err
	}
	waker.Listen(client.ObjectKeyFromObject(owner), s.request.Set, s.names)
	query := live.Query{Owner: owner, Names: s.names}
	query.MayHaveKept = len(owner.GetFinalizers()) > 0 && controllerutil.ContainsFinalizer(owner, finalizerOf(k.manager, s.request.Set))
	if s.found, err = live.Gather(ctx, k.source, &k.catalog, query); err != nil {
		return err
	}
	if _, hasCache := k.source.(*live.Informers); !hasCache {
		s.found.Lacking = nil
	}
	for _, denial := range s.found.Denied {
		s.lacks(denial.Rule, corev1.ObjectReference{APIVersion: denial.Kind.GroupVersion().String(), Kind: denial.Kind.Kind})
	}
	s.request.Live = append(s.found.Objects, s.request.Live...)
	return s.readUnwatched()
}

// readUnwatched reads the children of a kind that has no watch. The pass would not look for a disabled one.
func (s *session) readUnwatched() error {
	for _, name := range s.found.Unwatched {
		if s.lookAgain(whileUnseen); name.Use == live.External {
			continue
		}
		object := &unstructured.Unstructured{}
		object.SetGroupVersionKind(name.Kind.GroupVersionKind)
		object.SetNamespace(name.Namespace)
		object.SetName(name.Name)
		switch err := s.send(pass.Call{Verb: pass.Get, Object: object, Reason: "Uncached", Message: "its kind is not watched"}); {
		case err == nil:
			s.request.Live = append(s.request.Live, object)
		case !apierrors.IsNotFound(err) && !apierrors.IsForbidden(err):
			return fmt.Errorf("reading %s %s: %w", name.Kind.Kind, name.Name, err)
		}
	}
	return nil
}

// send is the pass's Send.
func (s *session) send(call pass.Call) error {
	gvk, namespace, name := call.Object.GetObjectKind().GroupVersionKind(), call.Object.GetNamespace(), call.Object.GetName()
	for kind, err := range s.absent {
		if kind.GroupKind() == gvk.GroupKind() { // should it have appeared since, its scope is still not known
			s.lookAgain(whileMissing)
			return err
		}
	}
	err := s.next(call)
	isOwner := gvk == s.ownerKind && name == s.request.Owner.GetName()
	if rule, missing := rbac.Missing(err); missing && (!isOwner || call.Verb != pass.Get) { // a pass can do without reading its owner
		s.lacks(rule, corev1.ObjectReference{APIVersion: gvk.GroupVersion().String(), Kind: gvk.Kind, Namespace: namespace, Name: name})
	}
	// The cache may leave the object out for good, by its labels or its namespace.
	if err == nil && slices.ContainsFunc(s.found.Lacking, func(n live.Name) bool {
		return n.Name == name && n.Namespace == namespace && n.Kind.GroupKind() == gvk.GroupKind()
	}) {
		s.lookAgain(whileUnseen)
	}
	return err
}

func (s *session) lacks(rule rbac.Rule, object corev1.ObjectReference) {
	message := rule.Error()
	if !slices.ContainsFunc(s.missing, func(p pass.Problem) bool { return p.Message == message }) {
		s.missing = append(s.missing, pass.Problem{Object: object, Reason: ReasonMissingPermission, Message: message})
	}
	s.lookAgain(whileMissing)
}

func (s *session) lookAgain(after time.Duration) {
	if s.requeue == 0 || after < s.requeue {
		s.requeue = after
	}
}

func (s *session) isBlind() bool {
	return slices.ContainsFunc(s.found.Denied, func(d live.Denial) bool { return d.Blinds })
}

// amend adds what the session has noted to the pass's result. A missing permission goes before all else, as the cause of it.
func (s *session) amend(result children.Result) children.Result {
	if s.requeue == 0 {
		return result
	}
	own := pass.Outcome{RequeueAfter: s.requeue, Problems: s.missing}
	if len(s.missing) > 0 && (len(s.found.Denied) > 0 || result.Ready.Status != metav1.ConditionTrue) {
		own.Ready = metav1.Condition{
			Type: pass.ConditionReady, Status: metav1.ConditionFalse, ObservedGeneration: s.request.Owner.GetGeneration(),
			Reason: ReasonMissingPermission, Message: s.missing[0].Message,
		}
	}
	result.Outcome = pass.Join(own, result.Outcome)
	return result
}

// afterFailedWrite is for a write to the owner. What only needs another look is no error.
func (s *session) afterFailedWrite(result children.Result, err error) (children.Result, error) {
	_, missing := rbac.Missing(err)
	switch {
	case apierrors.IsConflict(err):
		s.lookAgain(afterConflict)
	case !missing && !apierrors.IsNotFound(err):
		return s.amend(result), fmt.Errorf("writing the owner's finalizer: %w", err)
	}
	return s.amend(result), nil
}
