package ephemeral

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Collision is a claim name that volumes of different pods generate.
type Collision struct {
	Claim   types.NamespacedName
	Volumes []PodVolume // at least two, sorted
	Reason  Reason
	Message string
}

// PodVolume names a volume of a pod.
type PodVolume struct {
	Pod, Volume string
}

// Collisions finds the claim names that several pods of a namespace generate, sorted, in time linear in the number
// of volumes. The pods need not exist yet: their names, namespaces and volumes are enough.
//
// Beside ephemeral volumes it counts claims that are named as a StatefulSet names them, volume first and then pod,
// since such pods would share their data without any error. Any other reference to a claim is taken as deliberate.
func Collisions(pods []corev1.Pod) []Collision {
	first := make(map[types.NamespacedName]PodVolume, len(pods))
	others := map[types.NamespacedName][]PodVolume{}
	for i := range pods {
		pod := &pods[i]
		for j := range pod.Spec.Volumes {
			volume := &pod.Spec.Volumes[j]
			name := generatedName(pod.Name, volume)
			if name == "" {
				continue
			}
			key, user := types.NamespacedName{Namespace: pod.Namespace, Name: name}, PodVolume{pod.Name, volume.Name}
			if earlier, taken := first[key]; !taken {
				first[key] = user
			} else if earlier != user {
				others[key] = append(others[key], user)
			}
		}
	}

	var collisions []Collision
	for key, users := range others {
		collisions = append(collisions, collision(key, append(users, first[key])))
	}
	slices.SortFunc(collisions, func(a, b Collision) int {
		return cmp.Or(cmp.Compare(a.Claim.Namespace, b.Claim.Namespace), cmp.Compare(a.Claim.Name, b.Claim.Name))
	})
	return collisions
}

// generatedName returns the name of the volume's claim if it derives from the pod's name, or else "".
func generatedName(pod string, volume *corev1.Volume) string {
	switch source := volume.PersistentVolumeClaim; {
	case pod == "":
		// The server has yet to make up a name.
	case volume.Ephemeral != nil:
		return claimName(pod, volume.Name)
	case source != nil && source.ClaimName == volume.Name+"-"+pod:
		return source.ClaimName
	}
	return ""
}

func collision(claim types.NamespacedName, users []PodVolume) Collision {
	slices.SortFunc(users, func(a, b PodVolume) int {
		return cmp.Or(cmp.Compare(a.Pod, b.Pod), cmp.Compare(a.Volume, b.Volume))
	})
	users = slices.Compact(users)
	described := make([]string, len(users))
	for i, user := range users {
		described[i] = fmt.Sprintf("volume %q of pod %q", user.Volume, user.Pod)
	}
	return Collision{claim, users, ReasonNameCollision, message("Claim %q is wanted by %s.", claim.Name, strings.Join(described, " and "))}
}
