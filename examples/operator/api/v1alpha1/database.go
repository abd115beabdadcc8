package v1alpha1

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

// DatabaseLabel holds the name of the Database on its children, pods and claims.
const DatabaseLabel = "reconcilekit.example.com/database"

// ZoneLabel holds the name of the zone on its StatefulSet, pods and claims.
const ZoneLabel = "reconcilekit.example.com/zone"

// Database is a StatefulSet, or one for each zone, with its Services, a generated password and a config.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:validation:XValidation:rule="self.metadata.name.matches('^[a-z][-a-z0-9]{0,51}$')",message="the name is used for Services and for host names: at most 52 letters, digits and dashes, starting with a letter"
// +kubebuilder:validation:XValidation:rule="!has(self.spec.zones) || self.spec.zones.all(zone, size(self.metadata.name) + size(zone) < 52)",message="the name, a dash and a zone may have at most 52 characters together"
// +kubebuilder:printcolumn:name=Desired,type=integer,JSONPath=.spec.replicas
// +kubebuilder:printcolumn:name=Available,type=integer,JSONPath=.status.availableReplicas
// +kubebuilder:printcolumn:name=Updated,type=integer,JSONPath=.status.updatedReplicas
// +kubebuilder:printcolumn:name=Status,type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=.metadata.creationTimestamp
type Database struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	Spec DatabaseSpec `json:"spec"`
	// +optional
	Status DatabaseStatus `json:"status,omitzero"`
}

// DatabaseSpec is what a Database is to be.
//
// +kubebuilder:validation:XValidation:rule="has(self.zones) == has(oldSelf.zones)",message="a Database has zones from the start, or never"
// +kubebuilder:validation:XValidation:rule="!has(self.zones) || self.replicas > 0",message="a Database with zones needs a member to be its primary"
type DatabaseSpec struct {
	// Zones makes the Database a cluster with a StatefulSet in each. Its primary hands over before it is replaced, and a
	// member is drained before it goes. Without zones, pod 0 is the primary.
	// +listType=set
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=50
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Zones []string `json:"zones,omitempty"`

	// Replicas is the number of pods, or with zones that in each.
	// +kubebuilder:default=1
	// +kubebuilder:validation:Minimum=0
	Replicas *int32 `json:"replicas,omitempty"`

	// +kubebuilder:validation:MinLength=1
	Image string `json:"image"`

	// Resources are changed in place, without a restart.
	// +optional
	Resources corev1.ResourceRequirements `json:"resources,omitzero"`

	// Storage is the size of each pod's claim. It can grow.
	Storage resource.Quantity `json:"storage"`
	// StorageClassName is that of the claims. It cannot change.
	StorageClassName *string `json:"storageClassName,omitempty"`

	// Config becomes files in /etc/database. Changing it rolls the pods.
	Config map[string]string `json:"config,omitempty"`

	// Metrics adds a Service for the metrics port.
	Metrics bool `json:"metrics,omitempty"`

	// PodTemplate is laid over the pod template that the operator renders. Its container is called database.
	// +kubebuilder:pruning:PreserveUnknownFields
	PodTemplate *runtime.RawExtension `json:"podTemplate,omitempty"`
}

// DatabaseStatus is how a Database stands.
type DatabaseStatus struct {
	statefulset.Counts `json:",inline"`

	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`
}

// DatabaseList is a list of Databases.
//
// +kubebuilder:object:root=true
type DatabaseList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Database `json:"items"`
}
