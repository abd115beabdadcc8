package object

// This file has the mark that says whose an object is. It is a stored format, which docs/formats.md describes.

import (
	"net/url"
	"strconv"
	"strings"

	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
)

// The annotations that a pass writes beside what is desired.
const (
	ChildAnnotation    = "reconcilekit/child"     // the mark of a child
	OwnerAnnotation    = "reconcilekit/owner"     // the mark of an object that is kept alone
	HoldsAnnotation    = "reconcilekit/holds"     // what would be lost with it
	keyAnnotation      = "reconcilekit/key"       // the key of its digests
	rewritesAnnotation = "reconcilekit/rewritten" // what the server does not store as it is sent
	stoppedAnnotation  = "reconcilekit/stopped"   // it is a Job that the pass has suspended
)

const markVersion = 1

// A Tie is how an object is bound to its owner.
type Tie string

// The ties.
const (
	Owned   Tie = "owned"   // by a controller reference
	Marked  Tie = "marked"  // by the mark alone, since it cannot have a reference
	Outlive Tie = "outlive" // by the mark alone, and it stays when the owner goes

	companionPrefix = "with=" // by any owner reference, beside the child whose escaped key follows
)

// CompanionOf is the tie of what a Keeper stores beside a child.
func CompanionOf(child observe.Key) Tie { return Tie(companionPrefix + url.PathEscape(child.String())) }

// Companion returns the child that the tie is beside, if there is one. A damaged key comes back empty.
func (t Tie) Companion() (child observe.Key, is bool) {
	escaped, is := strings.CutPrefix(string(t), companionPrefix)
	if !is {
		return child, false
	}
	text, _ := url.PathUnescape(escaped)
	return parseKey(text), true
}

// HasReference reports whether the tie goes with an owner reference.
func (t Tie) HasReference() bool { return t != Marked && t != Outlive }

// A Mark says whose an object is. The zero Mark is none.
type Mark struct {
	Generation int64 // the owner's, at the last write
	Tie        Tie
	// Owner is its key, UID its UID, and Keeper the manager and the set. They are escaped as they are stored.
	Owner, UID, Keeper string
	// Self is the object that the mark was written on.
	Self observe.Key
}

func (m Mark) String() string {
	return strings.Join([]string{strconv.Itoa(markVersion), strconv.FormatInt(m.Generation, 10), string(m.Tie), m.Owner, m.UID, m.Keeper, m.Self.String()}, ";")
}

// ParseMark returns the zero Mark for a text that is missing, damaged or of another version.
func ParseMark(text string) Mark {
	var parts [7]string
	rest := text
	for i := range parts {
		var ok bool
		if parts[i], rest, ok = strings.Cut(rest, ";"); !ok {
			return Mark{}
		}
	}
	generation, err := strconv.ParseInt(parts[1], 10, 64)
	tie, end := Tie(parts[2]), len(text)-len(rest)-1
	if parts[0] != "1" || err != nil || tie != Owned && tie.HasReference() && !strings.HasPrefix(parts[2], companionPrefix) {
		return Mark{}
	}
	return Mark{generation, tie, parts[3], parts[4], text[end-len(parts[5])-len(parts[6])-1 : end], parseKey(rest)}
}

// OwnerKey returns the owner's kind, namespace and name, which are empty if they are damaged.
func (m Mark) OwnerKey() observe.Key {
	key := parseKey(m.Owner)
	name, err := url.PathUnescape(key.Name)
	if err != nil {
		return observe.Key{}
	}
	key.Name = name
	return key
}

func parseKey(text string) observe.Key {
	kind, rest, _ := strings.Cut(text, "/")
	namespace, name, ok := strings.Cut(rest, "/")
	if !ok {
		return observe.Key{}
	}
	return observe.Key{Kind: kind, Namespace: namespace, Name: name}
}

// isNewer reports whether the text is a mark that a later release wrote.
func isNewer(text string) bool {
	number, _, _ := strings.Cut(text, ";")
	version, err := strconv.Atoi(number)
	return err == nil && version > markVersion
}
