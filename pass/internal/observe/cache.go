package observe

import (
	"errors"
	"fmt"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
)

// This file fills a view from the cache.

// Add takes an object from the cache.
func (v *View) Add(kind *Kind, o pass.Object) {
	v.entry(kind, o.GetNamespace(), o.GetName()).offer(o, kind)
}

// AddAny takes an object or a whole list from the cache.
func (v *View) AddAny(given runtime.Object) error { return v.addAny(given, schema.GroupVersionKind{}) }

// addAny gives an item that does not state its kind that of its list.
func (v *View) addAny(given runtime.Object, ofList schema.GroupVersionKind) error {
	const partial = "PartialObjectMetadata"
	if isnil.Pointer(given) {
		return errors.New("is nil")
	}
	one, isObject := given.(pass.Object)
	if loose, ok := given.(runtime.Unstructured); !isObject || ok && loose.IsList() && strings.HasSuffix(given.GetObjectKind().GroupVersionKind().Kind, "List") {
		if addUsualList(v, given) {
			return nil
		}
		if !meta.IsListType(given) {
			return fmt.Errorf("a %T is neither an object nor a list", given)
		}
		itemKind := given.GetObjectKind().GroupVersionKind()
		itemKind.Kind = strings.TrimSuffix(itemKind.Kind, "List")
		return meta.EachListItem(given, func(item runtime.Object) error { return v.addAny(item, itemKind) })
	}
	kind, err := v.KindOf(one)
	if err == nil && kind.Kind == partial {
		err = errors.New("a PartialObjectMetadata needs the apiVersion and kind of the object")
	}
	if err != nil && ofList.Kind != "" && ofList.Kind != partial {
		kind, err = v.kind(ofList, one), nil
	}
	if err == nil {
		v.Add(kind, one)
	}
	return err
}

// addUsualList spares the items of the usual lists the reflection, which is a tenth of a settled pass. It reports
// whether it has added them.
func addUsualList(v *View, list runtime.Object) bool {
	switch list := list.(type) {
	case *appsv1.DeploymentList:
		return addItems(v, list.Items)
	case *corev1.ConfigMapList:
		return addItems(v, list.Items)
	case *corev1.PersistentVolumeClaimList:
		return addItems(v, list.Items)
	case *corev1.PodList:
		return addItems(v, list.Items)
	case *corev1.SecretList:
		return addItems(v, list.Items)
	case *corev1.ServiceList:
		return addItems(v, list.Items)
	}
	return false
}

func addItems[T any, P Pointer[T]](v *View, items []T) bool {
	if len(items) == 0 {
		return true
	}
	kind, err := v.KindOf(P(&items[0]))
	if err != nil || !kind.registered {
		return false
	}
	for i := range items {
		v.Add(kind, P(&items[i]))
	}
	return true
}
