package controllerruntime

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/controllerruntime/internal/live"
)

// Keep brings the owner's children a step closer to these, and returns what your Reconcile should. It is [Kit.Run] and
// then [Kit.Report]. If all is settled, it sends nothing.
func (k *Kit) Keep(ctx context.Context, owner client.Object, desired ...children.Child) (reconcile.Result, error) {
	result, err := k.Run(ctx, children.Request{Owner: owner, Children: desired})
	return k.Report(ctx, owner, result.Outcome, err, nil)
}

// Reject takes the place of [Kit.Keep] for a spec that you cannot render. It writes no child, stores a Ready that gives
// the cause, and returns an error that is not retried. So it is not for a read that has failed: return that error.
//
// An owner that is being deleted is finalized all the same. Like Keep, that covers only the children without a Set: for each
// Set, call [Kit.Run] with no Children.
func (k *Kit) Reject(ctx context.Context, owner client.Object, cause error) (reconcile.Result, error) {
	if !isnil.Pointer(owner) && owner.GetDeletionTimestamp() != nil {
		return k.Keep(ctx, owner)
	}
	outcome, err := pass.Reject(owner, cause)
	return k.Report(ctx, owner, outcome, err, nil)
}

// Run is [children.Run] with the rest of the request filled in: give it Owner and Children, and perhaps Set and
// MayPruneData. What you put into Live is added to. Hand the Outcome and the error to [Kit.Report].
//
// It adds the owner's finalizer before the first child that needs one, and removes it once the Result is Finalized. Your
// copy of the owner then has the new finalizers and resourceVersion.
//
// Where no pass could run, as when the cache has not synced, Ready is that of an empty [pass.Join]: Unknown.
func (k *Kit) Run(ctx context.Context, request children.Request) (children.Result, error) {
	result, err := k.run(ctx, request)
	if errors.Is(err, pass.ErrInvalid) && k.check(request.Owner) == nil && request.Owner.GetDeletionTimestamp() != nil {
		// A fault in what is no longer going to be written must not hold the deletion.
		request.Children = nil
		last, err := k.run(ctx, request)
		last.Children = result.Children
		return last, err
	}
	return result, err
}

func (k *Kit) run(ctx context.Context, request children.Request) (children.Result, error) {
	s, err := k.open(ctx, request, &k.waker)
	if err != nil {
		return withoutPass(request, err)
	}
	if s.isBlind() {
		result, _ := withoutPass(request, nil)
		return s.amend(result), nil
	}
	owner, finalizer := request.Owner, finalizerOf(k.manager, request.Set)
	if s.needsFinalizer && owner.GetDeletionTimestamp() == nil {
		if err := k.writer(s.send).addFinalizer(owner, finalizer); err != nil {
			result, _ := withoutPass(request, nil)
			return s.afterFailedWrite(result, err)
		}
	}
	result, err := children.Run(s.request, s.send)
	if !k.conditions.Exists() {
		k.memory.setLastReady(owner, request.Set, result.Ready)
	}
	if result.Finalized = result.Finalized && len(s.found.Denied) == 0; result.Finalized && err == nil {
		if err := k.writer(s.send).removeFinalizer(owner, finalizer); err != nil {
			return s.afterFailedWrite(result, err)
		}
	}
	return s.amend(result), err
}

func withoutPass(request children.Request, err error) (children.Result, error) {
	result := children.Result{Outcome: pass.Join(), Children: make([]children.ChildStatus, len(request.Children))}
	if errors.Is(err, pass.ErrInvalid) {
		result.Outcome, err = pass.Reject(request.Owner, err)
	}
	return result, err
}

// Preview is [children.Preview] with the request filled in as [Kit.Run] does. It writes nothing, so a manager that runs
// no controller and has no leader election can call it while the operator runs. A kind that cannot be listed is an error.
func (k *Kit) Preview(ctx context.Context, request children.Request) (pass.Preview, error) {
	s, err := k.open(ctx, request, &live.Waker{}) // what is only tried out must not change what wakes the owner
	if err != nil {
		return pass.Preview{}, err
	}
	for _, denial := range s.found.Denied {
		err = errors.Join(err, denial.Rule)
	}
	if err != nil {
		return pass.Preview{}, err
	}
	preview, err := children.Preview(s.request, s.send)
	preview.Problems = append(preview.Problems, s.missing...)
	return preview, err
}

// check refuses an owner that the Kit is not for.
func (k *Kit) check(owner client.Object) error {
	if isnil.Pointer(owner) {
		return invalid(field.Required(field.NewPath("Owner"), ""))
	}
	stated := owner.GetObjectKind().GroupVersionKind()
	if reflect.TypeOf(owner) != reflect.TypeOf(k.owner) || !stated.Empty() && stated.GroupKind() != k.ownerKind.GroupKind() {
		return invalid(field.Invalid(field.NewPath("Owner"), field.OmitValueType{}, fmt.Sprintf("must be a %s as a %T, like Options.Owner", k.ownerKind.Kind, k.owner)))
	}
	return nil
}

// open fills a request in.
func (k *Kit) open(ctx context.Context, request children.Request, waker *live.Waker) (*session, error) {
	if err := k.check(request.Owner); err != nil {
		return nil, err
	}
	if request.Manager != "" && request.Manager != k.manager {
		return nil, invalid(field.Invalid(field.NewPath("Manager"), request.Manager, "must be empty, or that of the Options"))
	}
	s := &session{request: request, next: k.send(ctx), ownerKind: k.ownerKind}
	s.request.Manager, s.request.Scheme = k.manager, cmp.Or(request.Scheme, k.client.Scheme())
	if request.Now.IsZero() {
		s.request.Now = k.now()
	}
	if request.LastReady == nil {
		s.request.LastReady = k.conditions.Ready(request.Owner)
		if !k.conditions.Exists() {
			s.request.LastReady = k.memory.lastReady(request.Owner, request.Set)
		}
	}
	if err := s.gather(ctx, k, waker); err != nil {
		return nil, err
	}
	if !s.hasKeeper {
		return s, nil
	}
	ready := s.request.LastReady
	settled := ready != nil && ready.Status == metav1.ConditionTrue && ready.ObservedGeneration == request.Owner.GetGeneration()
	features, err := k.version.features(ctx, settled)
	s.request.Features = cmp.Or(request.Features, features)
	return s, err
}
