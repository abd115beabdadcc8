package children

// This file decides which objects are the set's, and makes them so.

import (
	"net/url"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
)

// A title is the set's right to an object that has the name of a wanted child.
type title struct {
	refusal  string // why there is none
	adopting bool   // the object is nobody's so far
	stamped  bool   // its mark and references are as they should be
	ahead    bool   // it was written for a later generation of the owner than the one given
}

func (s *set) titleTo(c *child) title {
	m, controller := s.markOf(c.live), controllerOf(c.live.Object)
	controlled := s.Owner.Is(controller)
	switch {
	case controller != nil && !controlled:
		return title{refusal: "is controlled by " + controller.Kind + " " + controller.Name}
	case m.set == s.name:
		return title{stamped: m.tie == c.tie && controlled == m.referenced(), ahead: s.behind(m)}
	}
	owner, uid := m.owner()
	ourOwner, ourUID := mark{set: s.name}.owner()
	switch {
	case owner == ourOwner && uid == ourUID:
		return title{refusal: "is kept by another set or manager of this owner"}
	case newerMark(c.live.GetAnnotations()[markAnnotation]):
		if controlled {
			return title{stamped: c.tie == tieOwned}
		}
		return title{refusal: "is marked by a later release of the operator"}
	case controlled:
		return title{}
	case m.tie != "" && !m.referenced() && owner != ourOwner:
		return title{refusal: "is kept for " + owner}
	case !c.Adopt:
		return title{refusal: "exists, and was not made for this owner"}
	}
	return title{adopting: true}
}

// behind reports whether the owner that was given is older than one that a pass has already acted on.
func (s *set) behind(m mark) bool {
	generation := s.Owner.GetGeneration()
	return m.generation > generation && generation > 0 && s.Owner.GetUID() != ""
}

// member returns the mark of an object that this set made or took over, and that nobody has taken from it since.
func (s *set) member(o object) (mark, bool) {
	m := s.markOf(o)
	if m.set != s.name {
		return m, false
	}
	controller := controllerOf(o.Object)
	switch {
	case controller != nil:
		return m, s.Owner.Is(controller)
	case m.companion():
		return m, slices.ContainsFunc(o.GetOwnerReferences(), s.isOwner)
	}
	return m, !m.referenced()
}

func (s *set) markFor(k key, tie string) string {
	return mark{generation: s.Owner.GetGeneration(), tie: tie, set: s.name, self: k.String()}.String()
}

// stamp gives the caller's own copy of a child its mark, and gives or takes its controller reference.
func (s *set) stamp(c *child, own pass.Object) {
	if !newerMark(own.GetAnnotations()[markAnnotation]) {
		annotate(own, markAnnotation, s.markFor(c.key, c.tie))
	}
	references := own.GetOwnerReferences()
	switch {
	case c.tie == tieOwned && !s.Owner.Controls(own):
		s.Owner.Claim(own)
	case c.tie != tieOwned && slices.ContainsFunc(references, s.isOwner):
		own.SetOwnerReferences(slices.DeleteFunc(references, s.isOwner))
	}
}

// enlist marks the companions of a child that another pass keeps.
func (s *set) enlist(c *child) func(pass.Object) {
	return func(companion pass.Object) {
		if gvk, err := identity.Kind(companion, s.request.Scheme); err == nil {
			annotate(companion, markAnnotation, s.markFor(object{companion, s.kind(gvk)}.key(), tieWith+url.PathEscape(c.key.String())))
		}
	}
}

// accompanies reports whether the mark is that of a companion of a wanted child.
func (s *set) accompanies(m mark) bool {
	escaped, companion := strings.CutPrefix(m.tie, tieWith)
	if !companion {
		return false
	}
	text, err := url.PathUnescape(escaped)
	parts := strings.SplitN(text, "/", 3)
	if err != nil || len(parts) < 3 {
		return true // a damaged mark deletes nothing
	}
	return s.wanted.get(key{s.group(schema.ParseGroupKind(parts[0])), parts[1], parts[2]}) != nil
}

// controllerOf is metav1.GetControllerOfNoCopy, without its allocation.
func controllerOf(o pass.Object) *metav1.OwnerReference {
	references := o.GetOwnerReferences()
	for i := range references {
		if is := references[i].Controller; is != nil && *is {
			return &references[i]
		}
	}
	return nil
}

func (s *set) isOwner(reference metav1.OwnerReference) bool { return s.Owner.Is(&reference) }
