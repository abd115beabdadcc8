package revision

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
)

// usage is what the members say about revisions.
type usage struct {
	members []Member
	ids     map[string]bool
	// unknown is set when a marker cannot be read, so that any revision may be its target.
	unknown bool
}

func usageOf(h *History) usage {
	u := usage{ids: map[string]bool{}}
	u.members = append(make([]Member, 0, len(h.Members)+len(h.Pods)), h.Members...)
	for i := range h.Pods {
		pod := &h.Pods[i]
		member := Member{Revision: pod.Labels[h.RevisionLabel], Ready: isReady(pod)}
		switch inFlight, err := marker.Read(pod.Annotations); {
		case err != nil:
			u.unknown = true
		case inFlight != nil:
			member.Target = inFlight.To
			u.ids[inFlight.From] = true
		}
		u.members = append(u.members, member)
	}
	for _, member := range u.members {
		u.ids[member.Revision], u.ids[member.Target] = true, true
	}
	delete(u.ids, "")
	return u
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

// arrived reports whether every member rests at the update revision, and enough of them are ready.
func (u usage) arrived(r *Result, replicas *int32) bool {
	wanted := max(len(u.members), 1)
	if replicas != nil {
		wanted = int(*replicas)
	}
	for _, member := range u.members {
		if r.Resolve(member.Revision) != r.Update || member.Target != "" {
			return false
		}
		if member.Ready {
			wanted--
		}
	}
	return wanted <= 0 && !u.unknown
}
