package children

import (
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reconcilekit/reconcilekit/internal/isnil"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/internal/object"
)

// OwnerOf returns the owner that a child's mark names, to map a watch event to a reconcile where the child has
// no owner reference. A mark does not know versions, so the kind comes apart. It is false for an object that has
// no mark, or one that was copied from an object of another name.
func OwnerOf(child pass.Object) (schema.GroupKind, types.NamespacedName, bool) {
	if isnil.Pointer(child) {
		return schema.GroupKind{}, types.NamespacedName{}, false
	}
	mark := object.ParseMark(child.GetAnnotations()[object.ChildAnnotation])
	owner := mark.OwnerKey()
	// A typed object need not state its kind, so that is not compared.
	if owner.Kind == "" || mark.Self.Namespace != child.GetNamespace() || mark.Self.Name != child.GetName() {
		return schema.GroupKind{}, types.NamespacedName{}, false
	}
	return schema.ParseGroupKind(owner.Kind), types.NamespacedName{Namespace: owner.Namespace, Name: owner.Name}, true
}
