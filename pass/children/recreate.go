package children

// This file deals with the changes that cannot be made to an object that exists.

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// recreatable excludes Once, whose values would be lost if the pass stopped between the two calls.
func (c *child) recreatable() bool {
	kind := c.kind.GroupKind()
	return c.Recreate && len(c.Once) == 0 && !dataKinds.Has(kind) && kind != statefulSetKind
}

func mayBeImmutable(answer journal.Answer) bool {
	return answer.Verdict == journal.Invalid ||
		answer.Verdict == journal.Refused && strings.Contains(strings.ToLower(answer.Err.Error()), "immutable")
}

// refused deals with an update that did not go through. specdiff does not know the rules of a CRD or a webhook,
// but where the server refuses as an update what it would accept as a new object, the change is immutable.
func (s *set) refused(c *child, t title, answer journal.Answer) verdict {
	suspect := mayBeImmutable(answer)
	if suspect && c.recreatable() && t.stamped {
		return s.recreate(c, "refuses the change")
	}
	if !suspect || s.tryAnew(c).Verdict != journal.Done {
		s.Note(answer)
		return c.unanswered(answer)
	}
	s.Requeue(journal.AfterRefusal)
	rest, err := s.edit(c, specdiff.Ignore(journal.Fields(answer.Err)...))
	if err != nil || len(journal.Fields(answer.Err)) == 0 { // there is no telling which changes are allowed
		if rest = (edit{}); !t.stamped {
			rest.merged, err = clone(c.live.Object)
		}
	}
	if !t.stamped && err == nil || places(rest.changes) != "" {
		if second := s.write(c, t, rest); second.Verdict == journal.Stale || second.Verdict == journal.Failed {
			s.Note(second)
		} else if second.Verdict == journal.Done && c.recreatable() {
			return s.recreate(c, "refuses the change")
		} else if second.Verdict == journal.Done && len(rest.changes) > 0 && c.compare() == nil {
			sent := slices.Concat(rest.changes, rest.rewritten)
			s.settle(c, slices.DeleteFunc(slices.Clone(c.diff), func(change specdiff.Change) bool { return lists(sent, change) }))
		}
	}
	return s.problem(c, pass.ReasonImmutable, answer.Message)
}

// tryAnew asks in a dry run whether the child could be created once the old one is gone, and notes nothing.
func (s *set) tryAnew(c *child) journal.Answer {
	body, err := s.body(c)
	if err != nil {
		return journal.Answer{Err: err, Reason: pass.ReasonCallFailed, Message: "the body of " + c.String() + " could not be made"}
	}
	verb := pass.TryCreate
	if c.asksForAddresses() {
		verb = pass.Create // a dry run does not see that they are taken; this one fails too, on the name at the latest
	}
	answer := s.Try(pass.Call{Verb: verb, Object: body})
	// The name is looked at after admission and validation.
	if apierrors.IsAlreadyExists(answer.Err) || c.holdsWhatIsTaken(answer.Err) {
		answer.Verdict = journal.Done
	}
	return answer
}

// asksForAddresses reports whether the child is a Service that names its own cluster IP or node ports.
func (c *child) asksForAddresses() bool {
	if c.kind.GroupKind() != serviceKind {
		return false
	}
	service, err := view[corev1.Service](c.desired)
	isAddress := func(text string) bool { return text != "" && text != corev1.ClusterIPNone }
	return err == nil && (isAddress(service.Spec.ClusterIP) || slices.ContainsFunc(service.Spec.ClusterIPs, isAddress) ||
		service.Spec.HealthCheckNodePort != 0 || slices.ContainsFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.NodePort != 0 }))
}

// holdsWhatIsTaken reports whether a new Service is refused only for addresses and ports that the old one has.
func (c *child) holdsWhatIsTaken(err error) bool {
	var status apierrors.APIStatus
	if c.kind.GroupKind() != serviceKind || !errors.As(err, &status) || status.Status().Details == nil {
		return false
	}
	old, err := view[corev1.Service](c.live.Object)
	if err != nil {
		return false
	}
	held := append(slices.Clone(old.Spec.ClusterIPs), strconv.Itoa(int(old.Spec.HealthCheckNodePort)))
	for _, port := range old.Spec.Ports {
		held = append(held, strconv.Itoa(int(port.NodePort)))
	}
	causes := status.Status().Details.Causes
	return len(causes) > 0 && !slices.ContainsFunc(causes, func(cause metav1.StatusCause) bool {
		values := strings.FieldsFunc(cause.Message, func(r rune) bool { return strings.ContainsRune(` ",[]{}`, r) })
		return !strings.Contains(cause.Message, "already allocated") || !slices.ContainsFunc(values, func(value string) bool {
			return slices.Contains(held, strings.TrimSuffix(value, ":"))
		})
	})
}

func (s *set) recreate(c *child, why string) verdict {
	if v, held := s.held(c); held {
		return v
	}
	// The cache may still show the object that an earlier pass has replaced.
	if cached := c.live; !c.fresh {
		if answer, answered := s.refresh(c); !answered {
			return c.unanswered(answer)
		}
		if !c.live.exists() || c.fresh && !sameVersion(cached, c.live) {
			return s.keep(c)
		}
	}
	if answer := s.tryAnew(c); answer.Verdict != journal.Done {
		s.Note(answer)
		return c.unanswered(answer)
	}
	answer := s.Send(deletion(c.live, ReasonRecreating, fmt.Sprintf("deleted %s to make it anew: the server %s", c, why)))
	if answer.Verdict != journal.Done && answer.Verdict != journal.Missing {
		return c.unanswered(answer)
	}
	c.fresh, c.changed = false, true
	if _, answered := s.refresh(c); answered && !c.live.exists() {
		return s.create(c)
	}
	s.Requeue(afterChange)
	c.unsure = true
	return waiting(ReasonRecreating, "it has been deleted, and will be made anew once it is gone")
}

// sameVersion needs UIDs, since a fake client counts the versions of each new object from one.
func sameVersion(a, b object) bool {
	return a.GetUID() != "" && a.GetUID() == b.GetUID() && a.GetResourceVersion() == b.GetResourceVersion()
}

// deletion is the call that deletes just the version of the object that the decision rests on.
func deletion(o object, reason, message string) pass.Call {
	call := pass.Call{Verb: pass.Delete, Object: o.target(), Reason: reason, Message: message}
	if uid := o.GetUID(); uid != "" {
		call.Preconditions.UID = &uid
		call.Object.SetUID(uid)
	}
	if version := o.GetResourceVersion(); version != "" {
		call.Preconditions.ResourceVersion = &version
	}
	return call
}
