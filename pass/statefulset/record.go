package statefulset

import (
	"bytes"
	"encoding/json"
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
	"github.com/reconcilekit/reconcilekit/pass/internal/journal"
	"github.com/reconcilekit/reconcilekit/pass/internal/roll"
)

// The record lies in an annotation, since a ControllerRevision's data cannot change. docs/statefulset.md has the format.
const (
	recordAnnotation = "reconcilekit/statefulset"
	recordVersion    = 1

	// maxReplacement leaves room for the most steps that can be pending.
	maxReplacement = apivalidation.TotalAnnotationSizeLimitB - 96<<10
)

func recordName(set string) string { return set + "-reconcilekit" }

// memory is what must outlive a crash, or the set itself.
type memory struct {
	Version int `json:"version"`
	roll.State
	// Rewritten holds the digests of the differences from Desired that a write did not remove.
	Rewritten []string `json:"rewritten,omitempty"`
	// RewrittenSizes are the claim sizes that the set was created with, and that the server did not store.
	RewrittenSizes sizes `json:"rewrittenSizes,omitempty"`
	// ClaimsRead is the digest of the claims that the cache lacked, and that had their size on the server.
	ClaimsRead  string       `json:"claimsRead,omitempty"`
	Replacement *replacement `json:"replacement,omitempty"`
}

// record is the memory, and the ControllerRevision that holds it.
type record struct {
	memory
	stored *appsv1.ControllerRevision // nil if there is none

	faultReason, fault string // why it cannot be used
}

func (p *run) cachedRevision(name string) *appsv1.ControllerRevision {
	for i := range p.Revisions {
		if revision := &p.Revisions[i]; revision.Name == name && revision.Namespace == p.desired.Namespace {
			return revision
		}
	}
	return nil
}

func (p *run) readRecord(stored *appsv1.ControllerRevision) record {
	r := record{stored: stored}
	if stored == nil {
		return r
	}
	text, marked := stored.Annotations[recordAnnotation]
	var read memory
	switch err := json.Unmarshal([]byte(text), &read); {
	case marked && metav1.GetControllerOfNoCopy(stored) == nil:
		// An earlier owner left it behind, and what it says is about that owner's set.
	case !p.journal.Owner.Controls(stored):
		r.faultReason, r.fault = pass.ReasonNotOurs, "ControllerRevision "+stored.Name+" is not the owner's, and the pass needs that name for its record."
	case err != nil || read.Version != recordVersion || read.Replacement != nil && !read.Replacement.isSound(p.desired):
		r.faultReason, r.fault = ReasonRecordUnreadable, "ControllerRevision "+stored.Name+" is damaged or from a newer release, so "+
			"no pod is updated. To go on without what it holds, delete it."
	default:
		r.memory = read
	}
	return r
}

// recordIsUsable reports the record if it is not.
func (p *run) recordIsUsable() bool {
	if p.record.fault != "" {
		p.problem(identity.Reference(revisionType.GroupVersionKind(), p.record.stored), p.record.faultReason, p.record.fault)
		p.journal.Requeue(journal.AfterRefusal)
	}
	return p.record.fault == ""
}

// remember edits the memory, and stores it if that changes it. It reports whether the record now holds the edit.
func (p *run) remember(edit func(*memory)) bool {
	before, after := p.record.memory, p.record.memory
	edit(&after)
	before.Version, after.Version = recordVersion, recordVersion
	text := marshal(after)
	switch {
	case bytes.Equal(text, marshal(before)):
		return true
	case p.record.fault != "":
		return false
	}
	call := pass.Call{Verb: pass.Update, Reason: "Remember", Message: "The record must hold each step before it is taken."}
	revision := p.record.stored.DeepCopy()
	if revision == nil {
		call.Verb, revision = pass.Create, p.revisionTarget(recordName(p.desired.Name))
		revision.Labels, revision.Data = p.recordLabels(), runtime.RawExtension{Raw: []byte("{}")}
	}
	revision.TypeMeta, call.Object = revisionType, revision
	p.journal.Owner.Claim(revision)
	metav1.SetMetaDataAnnotation(&revision.ObjectMeta, recordAnnotation, string(text))
	if p.enlist != nil {
		p.enlist(revision)
	}
	if p.writeQuietly(call) != journal.Done {
		return false
	}
	p.record = record{memory: after, stored: revision}
	return true
}

// recordLabels are the set's, for a cache that selects by label, without those that would make the set select the record.
func (p *run) recordLabels() map[string]string {
	labels := maps.Clone(p.desired.Labels)
	selector := p.selector()
	for key := range selector.MatchLabels {
		delete(labels, key)
	}
	for _, requirement := range selector.MatchExpressions {
		delete(labels, requirement.Key)
	}
	return labels
}
