package kittest

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"

	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

// cache is the client.Reader for a cluster's Live.
type cache struct {
	cluster *passtest.Cluster
	scheme  *runtime.Scheme
	held    []runtime.Object
}

// hold has one copy of Live serve a whole reconcile, which so does not see its own writes, as with a real cache.
func (c *cache) hold() (release func()) {
	c.held = c.cluster.Live()
	return func() { c.held = nil }
}

func (c *cache) objects() []runtime.Object {
	if c.held != nil {
		return c.held
	}
	return c.cluster.Live()
}

func (c *cache) ofKind(kind schema.GroupVersionKind) (objects []client.Object) {
	for _, object := range c.objects() {
		if gvk, _ := apiutil.GVKForObject(object, c.scheme); gvk == kind {
			objects = append(objects, object.(client.Object))
		}
	}
	return objects
}

func (c *cache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	gvk, err := apiutil.GVKForObject(into, c.scheme)
	if err != nil {
		return err
	}
	for _, object := range c.ofKind(gvk) {
		if client.ObjectKeyFromObject(object) == key {
			return copyInto(object, gvk, into)
		}
	}
	resource, _ := meta.UnsafeGuessKindToResource(gvk)
	return apierrors.NewNotFound(resource.GroupResource(), key.Name)
}

func (c *cache) List(_ context.Context, list client.ObjectList, options ...client.ListOption) error {
	gvk, err := apiutil.GVKForObject(list, c.scheme)
	if err != nil {
		return err
	}
	gvk.Kind = strings.TrimSuffix(gvk.Kind, "List")
	o := (&client.ListOptions{}).ApplyOptions(options)
	if o.FieldSelector != nil && !o.FieldSelector.Empty() {
		return fmt.Errorf("kittest: a list by fields: %w", errors.ErrUnsupported)
	}
	var items []runtime.Object
	for _, object := range c.ofKind(gvk) {
		if o.Namespace != "" && o.Namespace != object.GetNamespace() || o.LabelSelector != nil && !o.LabelSelector.Matches(labels.Set(object.GetLabels())) {
			continue
		}
		var item runtime.Object
		switch list.(type) {
		case runtime.Unstructured:
			item = &unstructured.Unstructured{}
		case *metav1.PartialObjectMetadataList:
			item = &metav1.PartialObjectMetadata{}
		default:
			item, _ = c.scheme.New(gvk) // the scheme has its list
		}
		if err := copyInto(object, gvk, item); err != nil {
			return err
		}
		items = append(items, item)
	}
	return meta.SetList(list, items)
}

func copyInto(object client.Object, gvk schema.GroupVersionKind, into runtime.Object) error {
	copied, target := object.DeepCopyObject(), reflect.ValueOf(into).Elem()
	copied.GetObjectKind().SetGroupVersionKind(gvk)
	if reflect.TypeOf(copied) == reflect.TypeOf(into) {
		target.Set(reflect.ValueOf(copied).Elem())
		return nil
	}
	content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(copied)
	if err != nil {
		return err
	}
	target.SetZero()
	return runtime.DefaultUnstructuredConverter.FromUnstructured(content, into)
}
