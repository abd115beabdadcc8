package statefulset

import (
	"encoding/json"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	kjson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

// This file says what is carried across the gap between the old set and the new one.

// replacement is the part of the record that is there from before the old set is deleted until the new one stands.
type replacement struct {
	// UID is the old set's.
	UID types.UID `json:"uid"`
	// Set is the one to create: the old set as the server had it, with the new claim sizes.
	Set json.RawMessage `json:"set"`
	// Current is the revision of the pods below a partition, if it is not the template's.
	Current string `json:"current,omitempty"`
	// Claims are those of ordinals that are scaled away and that the old set owned.
	Claims []string `json:"claims,omitempty"`
}

// stagedAnnotation marks a new set that has the template of replacement.Current for the time being.
const stagedAnnotation = "reconcilekit/staged"

const retainClaims, deleteClaims = appsv1.RetainPersistentVolumeClaimRetentionPolicyType, appsv1.DeletePersistentVolumeClaimRetentionPolicyType

func whenDeleted(set *appsv1.StatefulSet) appsv1.PersistentVolumeClaimRetentionPolicyType {
	return ptr.Deref(set.Spec.PersistentVolumeClaimRetentionPolicy, appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{}).WhenDeleted
}

var whenDeletedPath = []string{"spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted"}

// set returns a new copy of the set to create. It is empty if the record is damaged.
func (r *replacement) set() *unstructured.Unstructured {
	set := &unstructured.Unstructured{}
	_ = kjson.Unmarshal(r.Set, &set.Object) // it is JSON, so this fails only where it is no object
	return set
}

func (r *replacement) typed() *appsv1.StatefulSet {
	set, err := typed(r.set())
	if err != nil {
		return &appsv1.StatefulSet{}
	}
	return set
}

func typed(whole *unstructured.Unstructured) (*appsv1.StatefulSet, error) {
	set := &appsv1.StatefulSet{}
	return set, runtime.DefaultUnstructuredConverter.FromUnstructured(whole.Object, set)
}

// isSound keeps a record that was tampered with from creating anything but this set.
func (r *replacement) isSound(desired *appsv1.StatefulSet) bool {
	set := r.typed()
	return set.TypeMeta == setType && set.Namespace == desired.Namespace && set.Name == desired.Name && set.Spec.Selector != nil
}

func (p *run) newReplacement(due sizes) *replacement {
	r := p.snapshot(due, whenDeleted(p.live))
	for _, c := range p.scaledAwayClaims() {
		if slices.ContainsFunc(c.OwnerReferences, func(owner metav1.OwnerReference) bool { return owner.UID == p.live.UID }) {
			r.Claims = append(r.Claims, c.Name)
		}
	}
	return r
}

// refreshed takes the live set anew. The sizes and the retention policy are the ones that the live set cannot tell.
func (p *run) refreshed(before *replacement) *replacement {
	set := before.typed()
	policy := whenDeleted(set)
	if p.withdrawsDeletion(before) {
		policy = retainClaims
	}
	r := p.snapshot(sizesOf(set), policy)
	r.Claims = before.Claims
	return r
}

// withdrawsDeletion reports whether Desired no longer wants the claims to go with the set: it says Retain, or it has
// dropped the Delete that it had. The live set cannot show that, since it has Retain for the replacement.
func (p *run) withdrawsDeletion(r *replacement) bool {
	if policy := whenDeleted(p.desired); policy != "" {
		return policy == retainClaims
	}
	set := r.set()
	if !p.mergeDesired(set) {
		return false
	}
	policy, _, _ := unstructured.NestedString(set.Object, whenDeletedPath...)
	return policy == "" && whenDeleted(r.typed()) == deleteClaims
}

func (p *run) scaledAwayClaims() (claims []claim) {
	for _, template := range p.live.Spec.VolumeClaimTemplates {
		claims = append(claims, slices.DeleteFunc(p.claimsOf(template.Name), func(c claim) bool { return inRange(p.live, c.ordinal) })...)
	}
	return claims
}

// serverSet is the metadata that belongs to one object, and not to its successor.
var serverSet = []string{
	"uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds", "managedFields", "selfLink",
}

func (p *run) snapshot(claimSizes sizes, policy appsv1.PersistentVolumeClaimRetentionPolicyType) *replacement {
	set := p.whole.DeepCopy()
	delete(set.Object, "status")
	for _, name := range serverSet {
		unstructured.RemoveNestedField(set.Object, "metadata", name)
	}
	set.SetFinalizers(append([]string(nil), slices.DeleteFunc(set.GetFinalizers(), func(name string) bool {
		return name == metav1.FinalizerOrphanDependents || name == metav1.FinalizerDeleteDependents
	})...))
	if policy != "" {
		put(set.Object, string(policy), whenDeletedPath...)
	}
	templates, _, _ := unstructured.NestedSlice(set.Object, "spec", "volumeClaimTemplates")
	for i, template := range p.live.Spec.VolumeClaimTemplates {
		content, isObject := templates[i].(object)
		if size, ok := claimSizes[template.Name]; ok && isObject {
			put(content, quantity.String(size), "spec", "resources", "requests", "storage")
		}
	}
	put(set.Object, templates, "spec", "volumeClaimTemplates")

	r := &replacement{UID: p.live.UID, Set: marshal(set.Object)}
	if status := &p.live.Status; partitionOf(p.live) > 0 && status.CurrentRevision != status.UpdateRevision {
		r.Current = status.CurrentRevision
	}
	return r
}

// put sets a field of an object that has been read as a StatefulSet, so that all on its path are objects.
func put(content object, value any, path ...string) {
	_ = unstructured.SetNestedField(content, value, path...)
}

// firstVersion returns the set to create. A new set takes its first template for the current revision, and rebuilds
// the pods below its partition from that. So in the middle of a rollout it starts with their template.
func (p *run) firstVersion() (*unstructured.Unstructured, bool) {
	r := p.record.Replacement
	set := r.set()
	if p.withdrawsDeletion(r) {
		put(set.Object, string(retainClaims), whenDeletedPath...)
	}
	if r.Current == "" {
		return set, true
	}
	current, lost := p.revision(r.Current)
	if current == nil {
		return set, lost
	}
	var data object
	_ = kjson.Unmarshal(current.Data.Raw, &data) // a damaged revision has no template
	if template, ok, _ := unstructured.NestedMap(data, "spec", "template"); ok {
		delete(template, "$patch")
		put(set.Object, template, "spec", "template")
		put(set.Object, int64(p.closedPartition(r.typed())), "spec", "updateStrategy", "rollingUpdate", "partition")
		put(set.Object, "true", "metadata", "annotations", stagedAnnotation)
	}
	return set, true
}

// lastVersion returns the live set with the template that firstVersion held back.
func (p *run) lastVersion() *unstructured.Unstructured {
	set := p.whole.DeepCopy()
	template, _, _ := unstructured.NestedMap(p.record.Replacement.set().Object, "spec", "template")
	put(set.Object, template, "spec", "template")
	unstructured.RemoveNestedField(set.Object, "metadata", "annotations", stagedAnnotation)
	return set
}
