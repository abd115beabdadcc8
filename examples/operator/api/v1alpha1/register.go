// Package v1alpha1 holds the example operator's custom resources.
//
// +kubebuilder:object:generate=true
// +groupName=reconcilekit.example.com
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion is that of every kind in this package.
var GroupVersion = schema.GroupVersion{Group: "reconcilekit.example.com", Version: "v1alpha1"}

// AddToScheme registers the kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion, &Database{}, &DatabaseList{}, &PodSet{}, &PodSetList{}, &MachineType{}, &MachineTypeList{})
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
