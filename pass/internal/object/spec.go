// Package object plans how one object is brought to what is desired: whose it is, and whether it is created, patched,
// made anew or deleted. Both passes keep their objects with it.
package object

import (
	"cmp"
	"errors"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// The reasons of Events and findings.
const (
	ReasonCreated     = "Created"
	ReasonUpdated     = "Updated"
	ReasonAdopted     = "Adopted"
	ReasonRecreating  = "Recreating"
	ReasonRewritten   = "Rewritten"
	ReasonRegenerated = "Regenerated"
	ReasonTerminating = "Terminating"
)

// Contents are what would be lost with an object. They are stored, since it may be unwanted by the time that counts.
type Contents string

// The contents.
const (
	Data    Contents = "1;data"    // values that were generated once
	Members Contents = "1;members" // pods that must be drained first
)

// A Spec is what one object should be.
type Spec struct {
	Entry   *observe.Entry
	Desired pass.Object
	*Policy

	// Held says why no write may begin, if that is so.
	Held string
	// Keyed says that a digest elsewhere depends on the object's key.
	Keyed bool
	// Typed is the latest copy in Desired's Go type, where the entry has it in another form. It is quicker to compare.
	Typed pass.Object
	Last  Comparison
}

// A Policy says how an object may get there. Most children share one.
type Policy struct {
	// Options are all that it is compared with; see [Options]. Own are the caller's share of them.
	Options, Own []specdiff.Option

	Marker *Marker
	Tie    Tie
	Holds  Contents

	Once            []string
	Adopt, Recreate bool
	// InUse reports whether pods may run on the object. It may be nil.
	InUse func() bool
	// InPlace says that a change of the pod template need not replace the pods, so it must not bring another along.
	InPlace bool
	// Rewritten are digests of rewritten values, with an empty key, that are stored elsewhere than on the object.
	Rewritten []string
}

// A Comparison is remembered, since a pass asks for the same one in plan after plan.
type Comparison struct {
	Desired, live pass.Object
	diff          specdiff.Diff
}

var (
	// These are written beside desired and not through it, so that a settled pass copies nothing.
	ownAnnotations = []string{ChildAnnotation, OwnerAnnotation, HoldsAnnotation, keyAnnotation, rewritesAnnotation, stoppedAnnotation}
	ignoreOwn      = specdiff.Ignore(annotationPaths(ownAnnotations)...)

	ignoreReferences = specdiff.Ignore("metadata.ownerReferences")
	allowReferences  = specdiff.AllowAdditions("metadata.ownerReferences")
)

func annotationPaths(names []string) (paths []string) {
	for _, name := range names {
		paths = append(paths, `metadata.annotations["`+name+`"]`)
	}
	return paths
}

// NeedsOptions reports whether an object takes more than specdiff.Track, although its caller asks for nothing.
func NeedsOptions(s *Spec) bool { return s.Entry.Kind.Name == Job || isCopy(s) }

func isCopy(s *Spec) bool {
	_, marked := s.Desired.GetAnnotations()[ChildAnnotation]
	return marked
}

// Options returns the options for a spec that has all else.
func Options(s *Spec, track specdiff.Option) []specdiff.Option {
	options := append(append(make([]specdiff.Option, 0, len(s.Own)+5), s.Own...), track)
	if len(s.Own) > 0 || isCopy(s) {
		options = append(options, ignoreOwn)
	}
	if len(s.Own) > 0 && len(s.Desired.GetOwnerReferences()) == 0 {
		options = append(options, allowReferences) // or Exact would remove them
	}
	if len(s.Once) > 0 {
		options = append(options, specdiff.Ignore(oncePaths(s)...))
	}
	if s.Entry.Kind.Name == Job {
		options = append(options, removeTTL)
	}
	return options
}

// Validate finds the faults of Desired and the options. For a settled object that is its whole comparison. A fault that
// only the live object has is none of the request's.
func (s *Spec) Validate() error {
	if s.Entry.Readable() {
		if _, err := s.compare(); err == nil {
			return nil
		}
	}
	_, err := specdiff.MergeInto(s.Desired, s.Entry.Blank(), s.Options...)
	if err == nil || len(s.Once) == 0 {
		return err
	}
	// A bad path of Once shows as one of the option Ignore, which the caller never gave.
	var cause *field.Error
	if _, alone := specdiff.Matches(s.Entry.Blank(), s.Entry.Blank(), specdiff.Ignore(s.Once...)); errors.As(alone, &cause) && cause.Field == "Ignore" {
		return field.Invalid(field.NewPath("Once"), field.OmitValueType{}, cause.Detail)
	}
	return err
}

// compare returns the differences of the latest copy from Desired.
func (s *Spec) compare() (specdiff.Diff, error) {
	live := s.Entry.Object
	if s.Typed != nil {
		live = s.Typed
	}
	if s.Last.live != live || s.Last.Desired != s.Desired {
		diff, err := specdiff.Compare(written(s, s.Desired), live, s.Options...)
		if err != nil {
			return nil, err
		}
		s.Last.Desired, s.Last.live, s.Last.diff = s.Desired, live, diff
	}
	return s.Last.diff, nil
}

// DigestKey returns the key of the digests that depend on an object. It is the UID that the object had when the key was
// first needed, and is noted on the object, so that a restore changes no digest.
func DigestKey(o pass.Object) string {
	noted := o.GetAnnotations()[keyAnnotation]
	return cmp.Or(noted[min(len(keyPrefix), len(noted)):], string(o.GetUID()))
}

const keyPrefix = "1;"

// isStamped reports whether the object has the notes that [Stamp] and its first digest give it. rewritten are the
// differences that its notes excuse.
func isStamped(s *Spec, rewritten specdiff.Diff) bool {
	annotations := s.Entry.Object.GetAnnotations()
	return annotations[HoldsAnnotation] == string(s.Holds) && !lacksKey(s, rewritten) && (s.Entry.Kind.Name != Job || annotations[stoppedAnnotation] == "")
}

// lacksKey leaves out an object without a creation time, which no server has made and no backup will hold.
func lacksKey(s *Spec, rewritten specdiff.Diff) bool {
	o := s.Entry.Object
	needsKey := s.Keyed || len(rewritten) > 0 && o.GetAnnotations()[rewritesAnnotation] != ""
	return needsKey && o.GetAnnotations()[keyAnnotation] == "" && o.GetUID() != "" && !o.GetCreationTimestamp().Time.IsZero()
}

// Body returns the object as it is created.
func Body(s *Spec) (pass.Object, error) {
	body := s.Entry.Blank()
	if _, err := specdiff.MergeInto(written(s, s.Desired), body, s.Options...); err != nil {
		return nil, err
	}
	body.SetNamespace(s.Entry.Namespace)
	for _, name := range ownAnnotations {
		Annotate(body, name, "") // desired may be a copy of another object
	}
	Annotate(body, rewritesAnnotation, origin(s))
	Stamp(s, body)
	return body, nil
}

// Future returns the object as it will be once it has been kept, as far as that is known without the server.
func Future(s *Spec) (pass.Object, error) {
	if !s.Entry.Readable() {
		return Body(s)
	}
	e, err := NewEdit(s)
	if err != nil {
		return nil, err
	}
	return e.Merged, nil
}
