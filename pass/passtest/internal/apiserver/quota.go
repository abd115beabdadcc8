package apiserver

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apiresource "k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/podtotal"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
	"github.com/reconcilekit/reconcilekit/pass"
)

// charge returns the quotas with the object's further usage added. As a real server does, it names only the first
// quota that has no room.
func charge(store *Store, object, old pass.Object) (charged []Change, err error) {
	if object.GetNamespace() == "" {
		return nil, nil
	}
	for _, quota := range List[*corev1.ResourceQuota](store, object.GetNamespace()) {
		if !inScope(quota, object) {
			continue
		}
		if missing := unstated(quota, object); old == nil && missing != "" {
			return nil, forbidden(KeyOf(object), "failed quota: %s: must specify %s", quota.Name, missing)
		}
		requested := furtherUsage(quota, object, old)
		if len(requested) == 0 {
			continue
		}
		after := quota.DeepCopy()
		var exceeded []corev1.ResourceName
		for _, name := range slices.Sorted(maps.Keys(requested)) {
			used, counted := quota.Status.Used[name]
			if !counted {
				return nil, forbidden(KeyOf(object), "status unknown for quota: %s, resources: %s", quota.Name, name)
			}
			after.Status.Used[name] = quantity.Add(used, requested[name])
			if quantity.Cmp(after.Status.Used[name], quota.Status.Hard[name]) > 0 {
				exceeded = append(exceeded, name)
			}
		}
		if len(exceeded) > 0 {
			return nil, forbidden(KeyOf(object), "exceeded quota: %s, requested: %s, used: %s, limited: %s", quota.Name,
				figures(requested, exceeded), figures(quota.Status.Used, exceeded), figures(quota.Status.Hard, exceeded))
		}
		charged = append(charged, Change{Key: KeyOf(quota), Old: quota, New: after})
	}
	return charged, nil
}

func furtherUsage(quota *corev1.ResourceQuota, object, old pass.Object) corev1.ResourceList {
	further, before := usage(object), corev1.ResourceList{}
	if old != nil {
		before = usage(old)
	}
	for name, amount := range further {
		further[name] = quantity.Sub(amount, before[name])
	}
	maps.DeleteFunc(further, func(name corev1.ResourceName, amount apiresource.Quantity) bool {
		_, limited := quota.Status.Hard[name]
		return !limited || amount.Sign() <= 0
	})
	return further
}

func figures(list corev1.ResourceList, names []corev1.ResourceName) string {
	var parts []string
	for _, name := range names {
		parts = append(parts, string(name)+"="+quantity.String(list[name]))
	}
	return strings.Join(parts, ",")
}

// QuotaStatus counts what a quota's objects use now.
func QuotaStatus(store *Store, quota *corev1.ResourceQuota) corev1.ResourceQuotaStatus {
	status := corev1.ResourceQuotaStatus{Hard: quota.Spec.Hard.DeepCopy(), Used: corev1.ResourceList{}}
	for name := range status.Hard {
		status.Used[name] = apiresource.Quantity{Format: apiresource.DecimalSI}
	}
	for _, object := range store.All() {
		if object.GetNamespace() != quota.Namespace || !inScope(quota, object) {
			continue
		}
		for name, amount := range usage(object) {
			if used, limited := status.Used[name]; limited {
				status.Used[name] = quantity.Add(amount, used)
			}
		}
	}
	return status
}

// usage is what an object takes, under every name that a quota may have for it.
func usage(object pass.Object) corev1.ResourceList {
	one, plural := *apiresource.NewQuantity(1, apiresource.DecimalSI), resourceOf(KeyOf(object).Kind).String()
	used := corev1.ResourceList{corev1.ResourceName("count/" + plural): one}
	if pod, ok := object.(*corev1.Pod); ok && Ended(pod) {
		return used
	}
	if quotaNames.Has(plural) {
		used[corev1.ResourceName(plural)] = one
	}
	switch o := object.(type) {
	case *corev1.Pod:
		for name, amount := range podtotal.Requests(&o.Spec) {
			used[name], used["requests."+name] = amount, amount
		}
		for name, amount := range podtotal.Limits(&o.Spec) {
			used["limits."+name] = amount
		}
	case *corev1.PersistentVolumeClaim:
		size := *o.Spec.Resources.Requests.Storage()
		used[corev1.ResourceRequestsStorage] = size
		if class := o.Spec.StorageClassName; class != nil {
			prefix := corev1.ResourceName(*class + ".storageclass.storage.k8s.io/")
			used[prefix+corev1.ResourceRequestsStorage], used[prefix+corev1.ResourcePersistentVolumeClaims] = size, one
		}
	}
	return used
}

// unstated lists the amounts of cpu and memory that a quota limits and a pod's containers leave out.
func unstated(quota *corev1.ResourceQuota, object pass.Object) string {
	pod, ok := object.(*corev1.Pod)
	if !ok {
		return ""
	}
	var parts []string
	for _, limited := range slices.Sorted(maps.Keys(quota.Status.Hard)) {
		name, isLimit := strings.CutPrefix(strings.TrimPrefix(string(limited), "requests."), "limits.")
		var lacking []string
		for _, container := range Containers(&pod.Spec) {
			amounts := container.Resources.Requests
			if isLimit {
				amounts = container.Resources.Limits
			}
			if _, stated := amounts[corev1.ResourceName(name)]; !stated && slices.Contains(computeResources, corev1.ResourceName(name)) {
				lacking = append(lacking, container.Name)
			}
		}
		if len(lacking) > 0 {
			parts = append(parts, string(limited)+" for: "+strings.Join(lacking, ","))
		}
	}
	return strings.Join(parts, "; ")
}

func inScope(quota *corev1.ResourceQuota, object pass.Object) bool {
	var scopes []corev1.ScopedResourceSelectorRequirement
	for _, scope := range quota.Spec.Scopes {
		scopes = append(scopes, corev1.ScopedResourceSelectorRequirement{ScopeName: scope, Operator: corev1.ScopeSelectorOpExists})
	}
	if selector := quota.Spec.ScopeSelector; selector != nil {
		scopes = append(scopes, selector.MatchExpressions...)
	}
	pod, isPod := object.(*corev1.Pod)
	return !slices.ContainsFunc(scopes, func(scope corev1.ScopedResourceSelectorRequirement) bool {
		return !isPod || !hasScope(&pod.Spec, scope)
	})
}

func hasScope(spec *corev1.PodSpec, scope corev1.ScopedResourceSelectorRequirement) bool {
	switch scope.ScopeName {
	case corev1.ResourceQuotaScopeTerminating, corev1.ResourceQuotaScopeNotTerminating:
		return (spec.ActiveDeadlineSeconds != nil) == (scope.ScopeName == corev1.ResourceQuotaScopeTerminating)
	case corev1.ResourceQuotaScopeBestEffort, corev1.ResourceQuotaScopeNotBestEffort:
		return (qosClass(spec) == corev1.PodQOSBestEffort) == (scope.ScopeName == corev1.ResourceQuotaScopeBestEffort)
	case corev1.ResourceQuotaScopePriorityClass:
		if scope.Operator == corev1.ScopeSelectorOpIn || scope.Operator == corev1.ScopeSelectorOpNotIn {
			return slices.Contains(scope.Values, spec.PriorityClassName) == (scope.Operator == corev1.ScopeSelectorOpIn)
		}
		return (spec.PriorityClassName != "") == (scope.Operator == corev1.ScopeSelectorOpExists)
	}
	return false
}
