package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// Drifted is the condition of a MachineType whose nodes hold less than predicted, or are not as it declares.
const Drifted = "Drifted"

// MachineType is one size of machine with one image, as an autoscaler would launch it.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=CPU,type=string,JSONPath=.status.allocatable.cpu
// +kubebuilder:printcolumn:name=Memory,type=string,JSONPath=.status.allocatable.memory
// +kubebuilder:printcolumn:name=Source,type=string,JSONPath=.status.memorySource
// +kubebuilder:printcolumn:name=Drift,type=string,JSONPath=`.status.conditions[?(@.type=="Drifted")].reason`
type MachineType struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec MachineTypeSpec `json:"spec"`
	// +optional
	Status MachineTypeStatus `json:"status,omitzero"`
}

// MachineTypeSpec describes the machine.
type MachineTypeSpec struct {
	// NodeSelector holds labels that its nodes carry, and no others do.
	// +kubebuilder:validation:MinProperties=1
	NodeSelector map[string]string `json:"nodeSelector"`

	// Advertised is its size in the provider's catalogue. Memory is required.
	Advertised corev1.ResourceList `json:"advertised"`

	// Kubelet declares how its kubelet is configured.
	Kubelet *capacity.Kubelet `json:"kubelet,omitempty"`
}

// MachineTypeStatus is the prediction.
type MachineTypeStatus struct {
	// Allocatable is what the next node will be able to hold.
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`

	// MemorySource is Estimated until a node has been seen, and then Measured.
	MemorySource string `json:"memorySource,omitempty"`

	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// MachineTypeList is a list of MachineTypes.
//
// +kubebuilder:object:root=true
type MachineTypeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []MachineType `json:"items"`
}
