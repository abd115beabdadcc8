package journal

import (
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
)

// ConfirmOwner asks the server whether the owner still lives, before an object that exists is given a reference to
// it. The cache may not show yet that it was deleted with the Orphan policy, and the garbage collector would then
// delete what was meant to stay. The answer is Done, Stale or Failed, and is not noted.
func (j *Journal) ConfirmOwner() Answer {
	owner := j.Owner
	if owner.GetUID() == "" || owner.GetResourceVersion() == "" { // it is from a unit test, and no server has it
		return Answer{Verdict: Done}
	}
	var stored pass.Object = &unstructured.Unstructured{}
	if _, loose := owner.Object.(runtime.Unstructured); !loose && reflect.TypeOf(owner.Object).Kind() == reflect.Pointer {
		stored = reflect.New(reflect.TypeOf(owner.Object).Elem()).Interface().(pass.Object)
	}
	stored.GetObjectKind().SetGroupVersionKind(owner.Kind)
	stored.SetNamespace(owner.GetNamespace())
	stored.SetName(owner.GetName())
	answer := j.Try(pass.Call{Verb: pass.Get, Object: stored, Reason: "CheckOwner", Message: "Nothing is adopted for an owner that has been deleted."})
	switch replaced := stored.GetUID() != "" && stored.GetUID() != owner.GetUID(); {
	case answer.Verdict == Failed:
	case answer.Verdict == Missing, replaced, stored.GetDeletionTimestamp() != nil:
		answer.Verdict, answer.Reason, answer.Message = Stale, pass.ReasonStale, "the owner has been deleted since it was read"
	default: // also a refusal, since an operator may only list and watch its owners
		return Answer{Verdict: Done}
	}
	return answer
}
