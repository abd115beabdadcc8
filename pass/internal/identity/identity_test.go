package identity_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/pass/internal/identity"
)

func TestKind(t *testing.T) {
	scheme := runtime.NewScheme()
	scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Pod{}, &corev1.Secret{})
	scheme.AddKnownTypes(schema.GroupVersion{Version: "v2"}, &corev1.Secret{})
	stated := metav1.TypeMeta{APIVersion: "v2", Kind: "Secret"}
	for name, tt := range map[string]struct {
		object runtime.Object
		want   string
	}{
		"the Scheme's word beats a wrong TypeMeta": {&corev1.Pod{TypeMeta: stated}, "/v1, Kind=Pod"},
		"TypeMeta picks among several":             {&corev1.Secret{TypeMeta: stated}, "/v2, Kind=Secret"},
		"several, and no TypeMeta":                 {&corev1.Secret{}, "several kinds"},
		"metadata names its object":                {&metav1.PartialObjectMetadata{TypeMeta: stated}, "/v2, Kind=Secret"},
		"an unknown type":                          {&corev1.Node{}, "does not know"},
		"unstructured without a kind":              {&unstructured.Unstructured{}, "no apiVersion or no kind"},
	} {
		if kind, err := identity.Kind(tt.object, scheme); err != nil {
			assert.Contains(t, err.Error(), tt.want, name)
		} else {
			assert.Equal(t, tt.want, kind.String(), name)
		}
	}
}

func TestAnOwnerWithoutAUIDIsToldByKindAndName(t *testing.T) {
	owner := identity.Owner{Object: &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "a"}}, Kind: corev1.SchemeGroupVersion.WithKind("Pod")}
	for reference, want := range map[metav1.OwnerReference]bool{
		{APIVersion: "v2", Kind: "Pod", Name: "a"}:           true,
		{APIVersion: "v1", Kind: "Pod", Name: "b"}:           false,
		{APIVersion: "v1", Kind: "Node", Name: "a"}:          false,
		{APIVersion: "a.io/v1", Kind: "Pod", Name: "a"}:      false,
		{APIVersion: "v1", Kind: "Pod", Name: "a", UID: "1"}: false,
	} {
		assert.Equal(t, want, owner.Is(&reference), reference)
	}
	child := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", OwnerReferences: []metav1.OwnerReference{
		{APIVersion: "v1", Kind: "Pod", Name: "a"}, {Name: "other"},
	}}}
	assert.False(t, owner.Controls(child))
	owner.Claim(child)
	assert.True(t, owner.Controls(child))
	assert.Len(t, child.OwnerReferences, 2)
	child.Namespace = "far"
	assert.False(t, owner.Controls(child))
}
