package revision

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// makeUpdate names the update revision when the history lacks it, and reports whether it has to be created.
// Names are tried in a fixed order, so a pass that does not see the last one's revision yet makes no second one.
func (p *pass) makeUpdate() (created bool, _ *field.Error) {
	if err := first(metavalidation.ValidateLabels(p.Labels, field.NewPath("Labels"))); err != nil {
		return false, err
	}
	data, canonical, err := p.template.store()
	if err != nil {
		return false, invalid(templatePath, err)
	}
	taken := make(map[string]*entry, len(p.entries))
	for _, e := range p.entries {
		taken[e.Name] = e
	}
	for attempt := 0; ; attempt++ {
		name := nameOf(p.OwnerKind.Kind, p.Owner.GetName(), canonical, attempt)
		holder := taken[name]
		if holder == nil {
			p.update = &entry{ControllerRevision: p.newRevision(name, data), id: name, standing: owned}
			return true, nil
		}
		// An orphan with this name and content was made for an earlier owner of the same name.
		if metav1.GetControllerOfNoCopy(holder) == nil && p.compare(holder) == nil && holder.holds {
			holder.standing, p.update = orphaned, holder
			return false, nil
		}
	}
}

func (p *pass) newRevision(name string, data []byte) *appsv1.ControllerRevision {
	return &appsv1.ControllerRevision{
		ObjectMeta: metav1.ObjectMeta{
			Namespace:       p.Namespace,
			Name:            name,
			Labels:          p.Labels,
			Annotations:     map[string]string{formatAnnotation: formatVersion},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(p.Owner, p.OwnerKind)},
		},
		Data: runtime.RawExtension{Raw: data},
	}
}

func (p *pass) nextNumber() (int64, *field.Error) {
	for _, newest := range p.entries {
		switch {
		case newest.standing == foreign:
		case newest.Revision == math.MaxInt64:
			return 0, field.Invalid(field.NewPath("Revisions").Key(newest.Name).Child("revision"), newest.Revision,
				"no higher number is left")
		default:
			return max(newest.Revision, 0) + 1, nil
		}
	}
	return 1, nil
}

// patch is a JSON merge patch of a revision.
type patch struct {
	Metadata struct {
		OwnerReferences []metav1.OwnerReference `json:"ownerReferences,omitempty"`
		ResourceVersion string                  `json:"resourceVersion,omitempty"`
		UID             types.UID               `json:"uid,omitempty"`
	} `json:"metadata"`
	Revision int64 `json:"revision,omitempty"`
}

func guardedPatch(e *entry) (p patch) {
	p.Metadata.UID, p.Metadata.ResourceVersion = e.UID, e.ResourceVersion
	return p
}

func (p patch) step(action Action, e *entry, reason Reason, message string) Step {
	text, _ := json.Marshal(p) // strings and numbers cannot fail
	return Step{Action: action, Revision: e.DeepCopy(), Patch: text, Reason: reason, Message: message}
}

func (p *pass) adoptions() (steps []Step) {
	for _, e := range slices.Backward(p.entries) {
		if e.standing != orphaned || e.DeletionTimestamp != nil {
			continue
		}
		owners := slices.DeleteFunc(slices.Clone(e.OwnerReferences), func(r metav1.OwnerReference) bool {
			return r.UID == p.Owner.GetUID()
		})
		owners = append(owners, *metav1.NewControllerRef(p.Owner, p.OwnerKind))
		adoption := guardedPatch(e)
		adoption.Metadata.OwnerReferences = owners
		message := fmt.Sprintf("Revision %s has no controller, and is adopted.", e.Name)
		steps = append(steps, adoption.step(Adopt, e, ReasonOrphaned, message))
	}
	return steps
}

func renumbering(e *entry, number int64) Step {
	renumber := guardedPatch(e)
	renumber.Revision = number
	if e.standing == orphaned {
		// The adoption before it has checked the resourceVersion, and moved it.
		renumber.Metadata.ResourceVersion = ""
	}
	return renumber.step(Renumber, e, ReasonRolledBack, fmt.Sprintf("Revision %s becomes the newest, as number %d.", e.Name, number))
}

// deletions spares the current revision of the last pass, since the status still names it. An orphan waits for the
// pass after its adoption.
func (p *pass) deletions() (steps []Step) {
	limit := ptr.Deref(p.Limit, defaultLimit)
	if limit < 0 || p.usage.unknown {
		return nil
	}
	keep := limit
	for _, e := range p.entries {
		needed := e == p.update || e.used || e.id == p.Current || e.Name == p.Current
		switch {
		case needed || e.standing == foreign || e.DeletionTimestamp != nil || !knownFormat(e.ControllerRevision):
		case keep > 0:
			keep--
		case e.standing == owned:
			steps = append(steps, Step{
				Action: Delete, Revision: e.DeepCopy(),
				Preconditions: metav1.Preconditions{UID: unlessEmpty(e.UID), ResourceVersion: unlessEmpty(e.ResourceVersion)},
				Reason:        ReasonBeyondLimit,
				Message:       fmt.Sprintf("Revision %s is unused, and beyond the limit of %d.", e.Name, limit),
			})
		}
	}
	slices.Reverse(steps)
	return steps
}

func unlessEmpty[T ~string](s T) *T {
	if s == "" {
		return nil
	}
	return &s
}
