package sts

// This file has the record's format, which docs/formats.md describes.

import (
	"encoding/json"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/reconcilekit/reconcilekit/pass/internal/object"
	"github.com/reconcilekit/reconcilekit/pass/internal/observe"
	"github.com/reconcilekit/reconcilekit/pass/internal/record"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// RecordName is the name of a set's record.
func RecordName(set string) string { return set + "-reconcilekit" }

// Memory is what must outlive a crash, or the set itself.
type Memory struct {
	Version int `json:"version"`
	roll.State
	// Rewritten holds digests of rewritten values. New ones are noted on the set.
	Rewritten []string `json:"rewritten,omitempty"`
	// RewrittenSizes are the claim sizes that the set was created with, and that the server did not store.
	RewrittenSizes Sizes `json:"rewrittenSizes,omitempty"`
	// ClaimsRead is the digest of the claims that the cache lacked, and that had their size on the server.
	ClaimsRead  string       `json:"claimsRead,omitempty"`
	Replacement *Replacement `json:"replacement,omitempty"`

	// SameTemplates are the digests of pod templates that differ only by what admission has added.
	SameTemplates []string `json:"sameTemplates,omitempty"`
	// OldSubdomains are the earlier service names that pods may still have.
	OldSubdomains []string `json:"oldSubdomains,omitempty"`
	// LostRevision is that of a pod below the partition, which the server is known to lack.
	LostRevision string `json:"lostRevision,omitempty"`
	// ClaimsToOwn belonged to a set that has been replaced, and the server has refused to give them to the new one.
	ClaimsToOwn []string `json:"claimsToOwn,omitempty"`
	// Restarts has, by pod, the digests of the last token and of the UID that the pod had when that came.
	Restarts map[string]string `json:"restarts,omitempty"`
}

// version is the lowest that can hold the memory, so that a record stays readable for an older release where it can.
func (m *Memory) version() int {
	if len(m.Disruptions)+len(m.SameTemplates)+len(m.OldSubdomains)+len(m.LostRevision)+len(m.ClaimsToOwn)+len(m.Restarts) > 0 {
		return 2
	}
	return 1
}

// Replacement is there from before the old set is deleted until the new one stands.
type Replacement struct {
	// UID is the old set's.
	UID types.UID `json:"uid"`
	// Set is the one to create: the old set as the server had it, with the fields that cannot be updated.
	Set json.RawMessage `json:"set"`
	// Current is the revision of the pods below a partition, if it is not the template's.
	Current string `json:"current,omitempty"`
	// Claims are those of ordinals that are scaled away and that the old set owned.
	Claims []string `json:"claims,omitempty"`
	// RetainAt is the generation that the old set gets by being told to retain its claims.
	RetainAt int64 `json:"retainAt,omitempty"`

	typed *appsv1.StatefulSet
}

// WithSet returns a copy that has another set to create.
func (r *Replacement) WithSet(set *unstructured.Unstructured) *Replacement {
	next := *r
	next.Set, next.typed = observe.JSON(set.Object), nil
	return &next
}

// Whole returns a new copy of the set to create. It is empty if the record is damaged.
func (r *Replacement) Whole() *unstructured.Unstructured {
	set := &unstructured.Unstructured{}
	_ = kjson.Unmarshal(r.Set, &set.Object) // it is JSON, so this fails only where it is no object
	return set
}

// Typed returns the same as a StatefulSet, to read.
func (r *Replacement) Typed() *appsv1.StatefulSet {
	if r.typed == nil {
		if r.typed = (&appsv1.StatefulSet{}); kjson.Unmarshal(r.Set, r.typed) != nil {
			r.typed = &appsv1.StatefulSet{}
		}
	}
	return r.typed
}

// format is that of one set's record.
func format(s *Set) *record.Format[Memory] {
	return &record.Format[Memory]{
		Annotation: "reconcilekit/statefulset",
		Encode: func(m Memory) []byte {
			m.Version = m.version()
			return observe.JSON(m)
		},
		Decode: func(text string) (m Memory, ok bool) {
			if json.Unmarshal([]byte(text), &m) != nil || m.Version != m.version() {
				return m, false
			}
			if m.Replacement == nil {
				return m, true
			}
			// A record that was tampered with, or copied from another namespace, must create nothing but this set.
			set := m.Replacement.Typed()
			return m, set.GroupVersionKind() == s.Entry.Kind.GroupVersionKind && set.Namespace == s.Entry.Namespace &&
				set.Name == s.Entry.Name && set.Spec.Selector != nil
		},
		Prepare: func(revision *appsv1.ControllerRevision, m Memory) {
			if !s.Record.Entry.Exists() {
				revision.Labels = labelsBeside(s.Desired.Labels, s.Selector())
			}
			s.MarkCompanion(revision, s.Record.Entry)
			object.Annotate(revision, object.HoldsAnnotation, "")
			if m.Replacement != nil { // while the set is gone, the record has to say what it would
				object.Annotate(revision, object.HoldsAnnotation, string(s.Holds))
			}
		},
	}
}

// labelsBeside are the set's labels, for a cache that selects by label, without those that would make the set select the record.
func labelsBeside(set map[string]string, selector *metav1.LabelSelector) map[string]string {
	labels := maps.Clone(set)
	for key := range selector.MatchLabels {
		delete(labels, key)
	}
	for _, requirement := range selector.MatchExpressions {
		delete(labels, requirement.Key)
	}
	return labels
}
