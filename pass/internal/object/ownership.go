package object

import (
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/plan"
)

// A Marker writes and recognises the marks of one owner, manager and set of children.
type Marker struct {
	Owner      *observe.Owner
	annotation string
	ours       Mark
	// head is the text up to the last part of the mark that was last found to be ours, and last is that mark. Most of
	// our marks differ only in their last part.
	head string
	last Mark
}

// NewMarker returns the marker that writes to an annotation, which is [ChildAnnotation] or [OwnerAnnotation].
func NewMarker(owner *observe.Owner, annotation, manager, set string) *Marker {
	key := owner.Entry.Key()
	key.Namespace, key.Name = url.PathEscape(key.Namespace), url.PathEscape(key.Name)
	return &Marker{Owner: owner, annotation: annotation, ours: Mark{
		Generation: owner.GetGeneration(), Owner: key.String(), UID: url.PathEscape(string(owner.GetUID())),
		Keeper: url.PathEscape(manager) + ";" + url.PathEscape(set),
	}}
}

// A Relation is what an object's mark has to do with a marker.
type Relation int8

// The relations.
const (
	Unmarked    Relation = iota // it has no mark, or a damaged one
	Copied                      // the mark was written on another object
	Newer                       // a later release wrote it
	Foreign                     // it is another owner's
	Sibling                     // it is that of another manager or set of this owner
	Predecessor                 // it is ours but for the owner's UID, as after a restore
	Ours
)

// Read returns the mark of an object that exists. Its Self counts only if it is Copied.
func (m *Marker) Read(e *observe.Entry) (Mark, Relation) {
	mark, relation := m.read(e, &Mark{})
	return *mark, relation
}

// read spares the usual mark its parsing and its copying. Any other is parsed into the caller's.
func (m *Marker) read(e *observe.Entry, mark *Mark) (*Mark, Relation) {
	text := e.Object.GetAnnotations()[m.annotation]
	if self, same := strings.CutPrefix(text, m.head); same && m.head != "" && e.IsNamed(self) {
		return &m.last, Ours
	}
	switch *mark = ParseMark(text); {
	case mark.Tie == "" && isNewer(text):
		return mark, Newer
	case mark.Tie == "":
		return mark, Unmarked
	case mark.Self != e.Key():
		return mark, Copied
	case mark.Owner != m.ours.Owner:
		return mark, Foreign
	case mark.Keeper != m.ours.Keeper:
		return mark, Sibling
	case mark.UID != m.ours.UID:
		return mark, Predecessor
	}
	m.head, m.last = strings.TrimSuffix(text, mark.Self.String()), *mark
	return mark, Ours
}

// IsAhead reports whether one of our marks was written for a later generation of the owner than the one at hand.
func (m *Marker) IsAhead(mark *Mark) bool {
	return mark.Generation > m.ours.Generation && m.ours.Generation > 0 && m.ours.UID != ""
}

// WhyAhead is the message for that.
const WhyAhead = "it was written for a later generation of the owner"

// Mark writes the mark onto the caller's own copy of an object.
func (m *Marker) Mark(own metav1.Object, key observe.Key, tie Tie) {
	if !isNewer(own.GetAnnotations()[m.annotation]) {
		mark := m.ours
		mark.Tie, mark.Self = tie, key
		Annotate(own, m.annotation, mark.String())
	}
}

// ownership is the right to an object that exists and has the name of a desired one.
type ownership struct {
	refusal  string // why there is none
	adopting bool   // the object is not this owner's so far
	marked   bool   // its mark and references are as they should be
	ahead    bool
}

func ownershipOf(s *Spec) ownership {
	m, controller := s.Marker, observe.ControllerOf(s.Entry.Object)
	controlled := controller != nil && m.Owner.Is(*controller)
	mark, relation := m.read(s.Entry, &Mark{})
	switch {
	case controller != nil && !controlled:
		return ownership{refusal: "it is controlled by " + controller.Kind + " " + controller.Name + ", and is left alone"}
	case relation == Ours:
		return ownership{marked: mark.Tie == s.Tie && controlled == s.Tie.HasReference(), ahead: m.IsAhead(mark)}
	case relation == Sibling && mark.UID == m.ours.UID && m.annotation == ChildAnnotation:
		return ownership{refusal: "it is kept by another set or manager of this owner"}
	case relation == Newer && !controlled:
		return ownership{refusal: "it is marked by a later release of the operator"}
	case controlled:
		return ownership{marked: relation == Newer && s.Tie == Owned}
	case relation == Foreign && !mark.Tie.HasReference():
		return ownership{refusal: "it is kept for " + mark.Owner}
	case s.Adopt, relation == Predecessor && mark.Tie != Outlive:
		return ownership{adopting: true}
	case relation == Copied:
		return ownership{refusal: "it is a copy of " + mark.Self.String() + ", and is left alone. " + wayOut}
	}
	return ownership{refusal: "it exists, and was not made for this owner. " + wayOut}
}

const wayOut = "Delete it, or give it the owner as its controller"

// IsOurs reports whether an object that exists is the owner's or may be taken over.
func IsOurs(s *Spec) bool { return ownershipOf(s).refusal == "" }

// MayWrite is IsOurs for a pass that is about to act, and adds the finding if it may not.
func MayWrite(p *plan.Plan, s *Spec) bool { return ownershipOf(s).permits(p, s) }

func (o ownership) permits(p *plan.Plan, s *Spec) bool {
	switch {
	case o.refusal != "":
		p.Block(s.Entry, pass.ReasonNotOurs, o.refusal, plan.Later) // no watch tells of an object that is not the owner's
	case o.ahead:
		p.Stale(s.Entry, WhyAhead)
	default:
		return true
	}
	return false
}

// Stamp gives the caller's own copy of the object its mark and notes, and gives or takes its controller reference.
func Stamp(s *Spec, own pass.Object) {
	s.Marker.Mark(own, s.Entry.Key(), s.Tie)
	Annotate(own, HoldsAnnotation, string(s.Holds))
	if owner := s.Marker.Owner; s.Tie == Owned {
		owner.TakeControl(own)
	} else if owner.Owns(own) {
		own.SetOwnerReferences(slices.DeleteFunc(own.GetOwnerReferences(), owner.Is))
	}
}

// Annotate sets an annotation of the caller's own object, or removes it if the value is empty.
func Annotate(o metav1.Object, name, value string) {
	annotations := o.GetAnnotations()
	switch {
	case annotations[name] == value:
		return
	case value == "":
		delete(annotations, name)
	case annotations == nil:
		annotations = map[string]string{name: value}
	default:
		annotations[name] = value
	}
	o.SetAnnotations(annotations)
}
