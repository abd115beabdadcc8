package statefulset

import (
	"encoding/json"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
)

var (
	setType      = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "StatefulSet"}
	revisionType = metav1.TypeMeta{APIVersion: "apps/v1", Kind: "ControllerRevision"}
	claimType    = metav1.TypeMeta{APIVersion: "v1", Kind: "PersistentVolumeClaim"}

	setKind = setType.GroupVersionKind()
)

// object is a JSON object, for patches.
type object = map[string]any

func (p *run) setTarget() *unstructured.Unstructured {
	target := &unstructured.Unstructured{}
	target.SetGroupVersionKind(setKind)
	target.SetNamespace(p.desired.Namespace)
	target.SetName(p.desired.Name)
	return target
}

func (p *run) revisionTarget(name string) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{TypeMeta: revisionType, ObjectMeta: metav1.ObjectMeta{Namespace: p.desired.Namespace, Name: name}}
}

func (p *run) claimTarget(name string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{TypeMeta: claimType, ObjectMeta: metav1.ObjectMeta{Namespace: p.desired.Namespace, Name: name}}
}

// A lookup is what came of reading an object from the server.
type lookup int8

const (
	failed lookup = iota
	found
	absent
	unanswered // a Send that only records, as in a unit test, leaves the cache's word standing
)

func (p *run) get(target pass.Object, why string) lookup {
	switch verdict := p.ask(target, why); {
	case verdict == journal.Missing:
		return absent
	case verdict != journal.Done:
		return failed
	case !answered(target):
		return unanswered
	}
	return found
}

// ask is get for a caller that tells a refusal from a failure.
func (p *run) ask(target pass.Object, why string) journal.Verdict {
	answer := p.journal.Send(pass.Call{Verb: pass.Get, Object: target, Reason: "Read", Message: why})
	if answer.Verdict == journal.Missing {
		return answer.Verdict
	}
	return p.needed(answer)
}

func answered(target pass.Object) bool {
	return target.GetUID() != "" || target.GetResourceVersion() != ""
}

// write makes a call that the set is not ready without. One that has a Reason becomes an Event.
func (p *run) write(call pass.Call) journal.Verdict { return p.needed(p.journal.Send(call)) }

// writeQuietly is write for the pass's own bookkeeping, which deserves no Event.
func (p *run) writeQuietly(call pass.Call) journal.Verdict {
	answer := p.journal.Try(call)
	p.journal.Note(answer)
	return p.needed(answer)
}

func (p *run) needed(answer journal.Answer) journal.Verdict {
	if answer.Verdict != journal.Done {
		p.journal.NotReady(answer.Reason, answer.Message)
	}
	return answer.Verdict
}

func refused(verdict journal.Verdict) bool {
	return verdict == journal.Refused || verdict == journal.Invalid
}

// patchSet sends a merge patch that applies only to this version of the live set.
func (p *run) patchSet(subresource string, patch object, reason, message string) journal.Verdict {
	patch["metadata"] = object{"resourceVersion": p.live.ResourceVersion}
	target := p.setTarget()
	verdict := p.writeQuietly(pass.Call{
		Verb: pass.Patch, Object: target, Subresource: subresource, Patch: marshal(patch), PatchType: types.MergePatchType,
		Reason: reason, Message: message,
	})
	return p.takeAnswer(target, verdict)
}

// takeAnswer makes the server's answer to a write the live set.
func (p *run) takeAnswer(whole *unstructured.Unstructured, verdict journal.Verdict) journal.Verdict {
	if verdict == journal.Done && answered(whole) {
		if err := p.setLive(whole); err != nil {
			p.journal.Fail(err)
			return journal.Failed
		}
	}
	return verdict
}

func (p *run) setLive(whole *unstructured.Unstructured) error {
	live, err := typed(whole)
	if err != nil {
		return fmt.Errorf("reading StatefulSet %s: %w", whole.GetName(), err)
	}
	p.live, p.whole = live, whole
	return nil
}

func asUnstructured(set *appsv1.StatefulSet) (*unstructured.Unstructured, error) {
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(set.DeepCopy())
	whole := &unstructured.Unstructured{Object: content}
	whole.SetGroupVersionKind(setKind)
	return whole, err
}

// marshal is for values that were read from JSON, or are made of strings and numbers, and so cannot fail.
func marshal[T any](value T) []byte {
	text, _ := json.Marshal(value)
	return text
}
