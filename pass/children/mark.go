package children

// This file has the mark of membership, a stored format that docs/children.md describes.

import (
	"net/url"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
)

const (
	markAnnotation = "reconcilekit/child"
	markVersion    = 1
)

// The ties between a child and its owner.
const (
	tieOwned   = "owned"   // by a controller reference
	tieMarked  = "marked"  // by the mark alone, since it cannot have a reference
	tieOutlive = "outlive" // by the mark alone, and it stays when the owner goes
	tieWith    = "with="   // by any owner reference, as a companion of the child whose escaped key follows
)

// A mark says whose an object is.
type mark struct {
	generation int64 // the owner's, at the last write
	tie        string
	set        string // owner;uid;manager;set, each escaped
	self       string // the key of the object that it was written on
}

func setName(owner identity.Owner, manager, set string) string {
	return strings.Join([]string{
		owner.Kind.GroupKind().String() + "/" + url.PathEscape(owner.GetNamespace()) + "/" + url.PathEscape(owner.GetName()),
		url.PathEscape(string(owner.GetUID())), url.PathEscape(manager), url.PathEscape(set),
	}, ";")
}

func (m mark) String() string {
	return strconv.Itoa(markVersion) + ";" + strconv.FormatInt(m.generation, 10) + ";" + m.tie + ";" + m.set + ";" + m.self
}

// parseMark returns the zero mark for a text that is missing, damaged or of another version.
func parseMark(text string) mark {
	rest, ok := strings.CutPrefix(text, "1;")
	if !ok {
		return mark{}
	}
	number, rest, _ := strings.Cut(rest, ";")
	tie, rest, _ := strings.Cut(rest, ";")
	generation, err := strconv.ParseInt(number, 10, 64)
	if err != nil || tie != tieOwned && tie != tieMarked && tie != tieOutlive && !strings.HasPrefix(tie, tieWith) {
		return mark{}
	}
	self := rest
	for range 4 {
		if _, self, ok = strings.Cut(self, ";"); !ok {
			return mark{}
		}
	}
	return mark{generation, tie, rest[:len(rest)-len(self)-1], self}
}

// newerMark reports whether the text is a mark that a later release wrote.
func newerMark(text string) bool {
	number, _, _ := strings.Cut(text, ";")
	version, err := strconv.Atoi(number)
	return err == nil && version > markVersion
}

// markOf returns the object's mark, or the zero mark if it has none of its own: a copy names another object.
func (s *set) markOf(o object) mark {
	text := o.GetAnnotations()[markAnnotation]
	// The marks of a set mostly differ in their last part alone.
	m := s.lastMark
	if self, same := strings.CutPrefix(text, s.lastMarkHead); same && m.tie != "" {
		m.self = self
	} else if m = parseMark(text); m.tie != "" {
		s.lastMark, s.lastMarkHead = m, text[:len(text)-len(m.self)]
	}
	if m.tie == "" || !m.names(o.kind.name, o.GetNamespace(), o.GetName()) {
		return mark{}
	}
	return m
}

func (m mark) names(kind, namespace, name string) bool {
	rest, ok := cutPart(m.self, kind)
	if ok {
		rest, ok = cutPart(rest, namespace)
	}
	return ok && rest == name
}

// cutPart returns what follows a first part and its slash.
func cutPart(text, part string) (string, bool) {
	if len(text) <= len(part) || text[len(part)] != '/' || text[:len(part)] != part {
		return "", false
	}
	return text[len(part)+1:], true
}

// referenced reports whether the tie goes with a controller reference.
func (m mark) referenced() bool { return m.tie != tieMarked && m.tie != tieOutlive }

func (m mark) companion() bool { return strings.HasPrefix(m.tie, tieWith) }

// owner returns the owner's kind, namespace and name in one, and its UID.
func (m mark) owner() (name, uid string) {
	name, rest, _ := strings.Cut(m.set, ";")
	uid, _, _ = strings.Cut(rest, ";")
	return name, uid
}

// OwnerOf returns the owner that a child's mark names, to map a watch event to a reconcile where the child has
// no owner reference. A mark does not know versions, so the kind comes apart. It is false for an object that has
// no mark, or one that was copied from an object of another name.
func OwnerOf(child pass.Object) (schema.GroupKind, types.NamespacedName, bool) {
	if isnil.Pointer(child) {
		return schema.GroupKind{}, types.NamespacedName{}, false
	}
	m := parseMark(child.GetAnnotations()[markAnnotation])
	kind, _, _ := strings.Cut(m.self, "/") // a typed object need not state its own
	owner, _ := m.owner()
	parts := strings.Split(owner, "/")
	if len(parts) != 3 || !m.names(kind, child.GetNamespace(), child.GetName()) {
		return schema.GroupKind{}, types.NamespacedName{}, false
	}
	name, err := url.PathUnescape(parts[2])
	return schema.ParseGroupKind(parts[0]), types.NamespacedName{Namespace: parts[1], Name: name}, err == nil
}
