package replace

// This file says what is carried across the gap between the old set and the new one.

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/partition"
	"github.com/reconcilekit/reconcilekit/pass/statefulset/internal/sts"
	"github.com/reconcilekit/reconcilekit/specdiff"
)

// stagedAnnotation marks a new set that has the template of Replacement.Current for the time being.
const stagedAnnotation = "reconcilekit/staged"

const retention = "persistentVolumeClaimRetentionPolicy"

// FixedFields are those of a spec that only a replacement changes.
var FixedFields = []string{"podManagementPolicy", "selector", "serviceName", "volumeClaimTemplates"}

// serverSet is the metadata that belongs to one object, and not to its successor.
var serverSet = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
}

// Wanted returns Desired as it is written over a set.
type Wanted func(over *appsv1.StatefulSet) *appsv1.StatefulSet

// A Change is what a replacement is for.
type Change struct {
	Sizes sts.Sizes
	// Recreated has the [FixedFields] that the new set gets. If it is nil, those of the old one stay.
	Recreated *unstructured.Unstructured
}

// whole returns a copy of the live set as the server gave it, with the fields that k8s.io/api lacks.
func whole(s *sts.Set) *unstructured.Unstructured {
	set := observe.Parsed(s.Entry, func() *unstructured.Unstructured {
		content, _ := observe.Content(s.Entry.Object) // it has been read as a StatefulSet
		return &unstructured.Unstructured{Object: content}
	}).DeepCopy()
	set.SetGroupVersionKind(s.Entry.Kind.GroupVersionKind)
	return set
}

// Recreated returns the live set with all of desired, also what the server would not take in an update.
func Recreated(s *sts.Set, desired *appsv1.StatefulSet) (*unstructured.Unstructured, error) {
	set := whole(s)
	_, err := specdiff.MergeInto(desired, set, s.Options...)
	return set, err
}

func newReplacement(s *sts.Set, change Change) *sts.Replacement {
	fixed := change.Recreated
	if fixed == nil {
		fixed = whole(s)
	}
	templates, _, _ := unstructured.NestedSlice(fixed.Object, "spec", "volumeClaimTemplates")
	for i, template := range s.Live.Spec.VolumeClaimTemplates {
		content, isObject := templates[i].(sts.Content)
		if size, ok := change.Sizes[template.Name]; ok && isObject {
			put(content, quantity.String(size), "spec", "resources", "requests", "storage")
		}
	}
	if len(templates) > 0 {
		put(fixed.Object, templates, "spec", "volumeClaimTemplates")
	}
	r := snapshot(s, fixed, sts.WhenDeleted(s.Live))
	for _, c := range s.AllClaims() {
		if !sts.RangeOf(s.Live).Has(c.Ordinal) && hasOwner(c, s.Live.UID) {
			r.Claims = append(r.Claims, c.Name)
		}
	}
	return r
}

// refresh plans to store what has changed in the old set since, such as its replicas, and reports whether that is stored.
// The fixed fields and the retention policy are the ones that the old set cannot tell.
func refresh(s *sts.Set, wanted Wanted) bool {
	before := s.Replacement()
	policy := sts.WhenDeleted(before.Typed())
	if policy == sts.Delete && !deletesClaims(s, wanted) {
		policy = sts.Retain
	}
	return s.Remember(func(m *sts.Memory) {
		if before.RetainAt != 0 && s.Live.Generation == before.RetainAt {
			m.NoteSame(&before.Typed().Spec.Template, &s.Live.Spec.Template)
		}
		m.Replacement = snapshot(s, before.Whole(), policy)
		m.Replacement.Claims = before.Claims
		if m.Replacement.RetainAt == 0 {
			m.Replacement.RetainAt = before.RetainAt
		}
	})
}

func snapshot(s *sts.Set, fixed *unstructured.Unstructured, policy appsv1.PersistentVolumeClaimRetentionPolicyType) *sts.Replacement {
	set := whole(s)
	delete(set.Object, "status")
	for _, name := range serverSet {
		unstructured.RemoveNestedField(set.Object, "metadata", name)
	}
	set.SetFinalizers(append([]string(nil), slices.DeleteFunc(set.GetFinalizers(), func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	})...))
	if policy != "" {
		put(set.Object, string(policy), "spec", retention, "whenDeleted")
	}
	for _, name := range FixedFields {
		unstructured.RemoveNestedField(set.Object, "spec", name)
		if value, found, _ := unstructured.NestedFieldNoCopy(fixed.Object, "spec", name); found {
			put(set.Object, value, "spec", name)
		}
	}
	r := &sts.Replacement{UID: s.Live.UID, Set: observe.JSON(set.Object)}
	if status := &s.Live.Status; sts.PartitionOf(s.Live) > 0 && status.CurrentRevision != status.UpdateRevision {
		r.Current = status.CurrentRevision
	}
	if sts.WhenDeleted(s.Live) == sts.Delete {
		r.RetainAt = s.Live.Generation + 1
	}
	return r
}

// put sets a field of an object that has been read as a StatefulSet, so that all on its path are objects.
func put(content sts.Content, value any, path ...string) {
	_ = unstructured.SetNestedField(content, value, path...)
}

// stored returns the set to create as one that exists, so that a merge leaves its ignored paths alone.
func stored(r *sts.Replacement) *unstructured.Unstructured {
	set := r.Whole()
	set.SetResourceVersion("any")
	return set
}

// merged returns the set to create with all of Desired that an update could give it, and reports whether that changes it.
func merged(s *sts.Set, wanted Wanted) (set *unstructured.Unstructured, changed bool) {
	spec, entry := s.Spec, *s.Entry
	entry.Set(stored(s.Replacement()))
	spec.Entry, spec.Desired = &entry, wanted(s.Replacement().Typed())
	edit, err := object.NewEdit(&spec)
	if err != nil {
		return s.Replacement().Whole(), false
	}
	edit.Merged.SetResourceVersion("")
	return edit.Merged.(*unstructured.Unstructured), object.Summary(edit.Changes) != ""
}

// deletesClaims reports whether the claims are to go with the new set: they would have with the old one, and Desired
// neither says Retain nor has dropped the Delete that it had.
func deletesClaims(s *sts.Set, wanted Wanted) bool {
	if sts.WhenDeleted(s.Replacement().Typed()) != sts.Delete {
		return false
	}
	set, _ := merged(s, wanted)
	policy, _, _ := unstructured.NestedString(set.Object, "spec", retention, "whenDeleted")
	return policy == string(sts.Delete)
}

// firstVersion returns the set to create, or nil if that takes a revision which has yet to be read.
//
// The owner may be deleted with the Orphan policy just before, and the garbage collector would then take the set with
// its pods. So it has the record as a second owner, which such a deletion leaves and any other takes, and it retains
// its claims. A new set takes its first template for the current revision, and makes the pods below its partition from
// that. So in the middle of a rollout it starts with their template.
func firstVersion(s *sts.Set) *unstructured.Unstructured {
	r, record := s.Replacement(), s.Record.Entry
	set := r.Whole()
	isOutdated := func(o metav1.OwnerReference) bool {
		return o.Controller != nil && *o.Controller || o.Name == record.Name
	}
	set.SetOwnerReferences(append(slices.DeleteFunc(set.GetOwnerReferences(), isOutdated),
		metav1.OwnerReference{APIVersion: "apps/v1", Kind: record.Kind.Kind, Name: record.Name, UID: record.Object.GetUID()}))
	s.Marker.Owner.TakeControl(set)
	if sts.WhenDeleted(r.Typed()) == sts.Delete {
		put(set.Object, string(sts.Retain), "spec", retention, "whenDeleted")
	}
	if r.Current == "" {
		return set
	}
	if template, lost := s.Template(r.Current); template == nil && !lost {
		return nil
	} else if lost {
		return set
	}
	var data sts.Content
	_ = kjson.Unmarshal(observe.As[appsv1.ControllerRevision](s.Revision(r.Current)).Data.Raw, &data) // it has just been read
	template, _, _ := unstructured.NestedMap(data, "spec", "template")
	delete(template, "$patch")
	put(set.Object, template, "spec", "template")
	put(set.Object, int64(partition.Closed(s, r.Typed(), sts.RangeOf(r.Typed()).Start)), "spec", "updateStrategy", "rollingUpdate", "partition")
	object.Annotate(set, stagedAnnotation, "true")
	return set
}
