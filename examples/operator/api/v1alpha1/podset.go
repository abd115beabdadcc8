package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/revision/rollout"
)

// SetLabel holds the name of the PodSet on everything that it owns.
const SetLabel = "reconcilekit.example.com/set"

// The conditions of a PodSet.
const (
	// RolledOut is true when all pods are up to date and available. Otherwise it says what is being done.
	RolledOut = "RolledOut"
	// Degraded is true while something needs attention. Its message has a line for each problem.
	Degraded = "Degraded"
)

// PodSet is a set of pods with stable names. A headless Service, a ConfigMap and a PodDisruptionBudget share its name.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:subresource:scale:specpath=.spec.replicas,statuspath=.status.replicas
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]{0,51}$')",message="the name is used for a Service and for host names: at most 52 letters, digits and dashes, starting with a letter"
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=.status.availableReplicas
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=.status.updatedReplicas
// +kubebuilder:printcolumn:name=Resizing,type=integer,JSONPath=.status.resizingReplicas
// +kubebuilder:printcolumn:name=Rollout,type=string,JSONPath=`.status.conditions[?(@.type=="RolledOut")].reason`
// +kubebuilder:printcolumn:name=Health,type=string,JSONPath=`.status.conditions[?(@.type=="Degraded")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
// +kubebuilder:printcolumn:name=Revision,type=string,JSONPath=.status.updateRevision,priority=1
type PodSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec PodSetSpec `json:"spec"`
	// +optional
	Status PodSetStatus `json:"status,omitzero"`
}

// PodSetSpec is what a PodSet is to be.
type PodSetSpec struct {
	// Replicas is the number of pods. They are called name-0, name-1 and so on.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// Template is what the pods are made from. A change to cpu or memory alone is made in place.
	Template corev1.PodTemplateSpec `json:"template"`

	// Parallel creates the pods all at once, and not each when the one before is ready.
	Parallel bool `json:"parallel,omitempty"`

	// MaxUnavailable is how many pods may be down or being resized at a time.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=1
	MaxUnavailable int32 `json:"maxUnavailable,omitempty"`

	// MinReadySeconds is how long a new or resized pod is watched before it counts as available.
	// +kubebuilder:validation:Minimum=0
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// Partition is how many pods, from name-0 up, stay at the current revision.
	// +kubebuilder:validation:Minimum=0
	Partition int32 `json:"partition,omitempty"`

	// Ports are those of the Service.
	// +listType=atomic
	Ports []corev1.ServicePort `json:"ports,omitempty"`

	// Config is the data of the ConfigMap, for the template to mount. Changing it restarts nothing.
	Config map[string]string `json:"config,omitempty"`
}

// PodSetStatus is how a PodSet stands.
type PodSetStatus struct {
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// +optional
	Replicas int32 `json:"replicas"`
	// +optional
	AvailableReplicas int32 `json:"availableReplicas"`
	// +optional
	UpdatedReplicas int32 `json:"updatedReplicas"`
	// +optional
	ResizingReplicas int32 `json:"resizingReplicas"`

	// CurrentRevision is what the pods had before the rollout, and UpdateRevision what they move to.
	CurrentRevision string `json:"currentRevision,omitempty"`
	UpdateRevision  string `json:"updateRevision,omitempty"`

	// Pending holds the steps that have been ordered and that the operator's cache does not show yet.
	// +optional
	Pending rollout.Pending `json:"pending,omitzero"`

	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// PodSetList is a list of PodSets.
//
// +kubebuilder:object:root=true
type PodSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []PodSet `json:"items"`
}
