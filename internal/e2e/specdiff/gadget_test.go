package specdiff_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// Gadget is a custom resource with a Go type.
type Gadget struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`
	Spec              gadgetSpec `json:"spec"`
}

type gadgetSpec struct {
	Hosts    []string              `json:"hosts"`
	Class    string                `json:"class,omitempty"`
	Port     int                   `json:"port,omitempty,string"`
	Every    metav1.Duration       `json:"every,omitempty"`
	Size     resource.Quantity     `json:"size,omitempty"`
	Values   *runtime.RawExtension `json:"values,omitempty"`
	ByNumber map[int]string        `json:"byNumber,omitempty"`
	Rules    []gadgetRule          `json:"rules,omitempty"`
	Users    []gadgetRule          `json:"users,omitempty"`
	Pod      *corev1.PodSpec       `json:"pod,omitempty"`
	Nested   *struct {
		metav1.ObjectMeta `json:"metadata,omitempty"`
		Status            string `json:"status,omitempty"`
	} `json:"nested,omitempty"`
}

type gadgetRule struct {
	Host   string       `json:"host"`
	Admin  bool         `json:"admin,omitempty"`
	Weight int          `json:"weight,omitempty"`
	Below  []gadgetRule `json:"below,omitempty"`
}

func (g *Gadget) DeepCopyObject() runtime.Object {
	text, _ := json.Marshal(g)
	copied := &Gadget{}
	_ = json.Unmarshal(text, copied)
	return copied
}

const gadgetCRD = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: gadgets.specdiff.example.com}
spec:
  group: specdiff.example.com
  names: {kind: Gadget, plural: gadgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              hosts: {type: array, minItems: 1, default: [default], items: {type: string}}
              class: {type: string, maxLength: 9, x-kubernetes-validations: [{rule: self == oldSelf}]}
              port: {type: string}
              every: {type: string}
              size: {type: string}
              values: {type: object, x-kubernetes-preserve-unknown-fields: true}
              byNumber: {type: object, additionalProperties: {type: string}}
              nested: {type: object, x-kubernetes-preserve-unknown-fields: true}
              pod: {type: object, properties: {containers: {type: array, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}}}
              rules:
                type: array
                items:
                  type: object
                  properties:
                    host: {type: string}
                    admin: {type: boolean}
                    weight: {type: integer, default: 1}
                    below: {type: array, items: {type: object, properties: {host: {type: string}, admin: {type: boolean}}}}
              users:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [host]
                items: {type: object, required: [host], properties: {host: {type: string}}}
`

// world is a namespace on a server that has gadgets, and a client that knows their Go type.
type world struct {
	t         *testing.T
	client    client.Client
	namespace string
	typed     bool
}

func newWorld(t *testing.T, c *cluster.Cluster) world {
	types, version := runtime.NewScheme(), schema.GroupVersion{Group: "specdiff.example.com", Version: "v1"}
	require.NoError(t, scheme.AddToScheme(types))
	types.AddKnownTypes(version, &Gadget{})
	metav1.AddToGroupVersion(types, version)
	install(t, c, gadgetCRD, "GadgetList")
	withGadgets, err := client.New(c.Config, client.Options{Scheme: types})
	require.NoError(t, err)
	return world{t: t, client: withGadgets, namespace: c.Namespace(t)}
}

// object returns a manifest in the world's form.
func (w world) object(name string, u *unstructured.Unstructured) client.Object {
	u = u.DeepCopy()
	u.SetName(name)
	if namespaced, _ := w.client.IsObjectNamespaced(u); namespaced {
		u.SetNamespace(w.namespace)
	}
	typed, err := w.client.Scheme().New(u.GroupVersionKind())
	if !w.typed || err != nil {
		return u
	}
	text, err := u.MarshalJSON()
	require.NoError(w.t, err)
	require.NoError(w.t, json.Unmarshal(text, typed))
	return typed.(client.Object)
}

// blank returns an object of the same kind and name, with nothing in it.
func (w world) blank(name string, like *unstructured.Unstructured) client.Object {
	u := &unstructured.Unstructured{}
	u.SetGroupVersionKind(like.GroupVersionKind())
	return w.object(name, u)
}

func (w world) get(name string, like *unstructured.Unstructured) client.Object {
	live := w.blank(name, like)
	require.NoError(w.t, w.client.Get(w.t.Context(), client.ObjectKeyFromObject(live), live))
	return live
}

// stored returns an object as the server holds it, which a Go type may not show.
func (w world) stored(name string, like *unstructured.Unstructured) *unstructured.Unstructured {
	w.typed = false
	return w.get(name, like).(*unstructured.Unstructured)
}
