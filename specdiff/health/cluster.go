package health

// This file judges the built-in kinds that are neither workloads nor storage.

import (
	"encoding/json"
	"maps"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

func service(s *corev1.Service) Status {
	if s.Spec.Type != corev1.ServiceTypeLoadBalancer {
		return exists
	}
	return addressed(len(s.Status.LoadBalancer.Ingress))
}

func ingress(i *networkingv1.Ingress) Status { return addressed(len(i.Status.LoadBalancer.Ingress)) }

func addressed(addresses int) Status {
	if addresses == 0 {
		return Status{Progressing, ReasonNoAddress, "it has not been given an address"}
	}
	return Status{Healthy, "Addressed", "it has an address"}
}

func namespace(n *corev1.Namespace) Status {
	if n.Status.Phase == corev1.NamespaceTerminating {
		return terminating
	}
	return exists
}

func quota(q *corev1.ResourceQuota) Status {
	if !maps.EqualFunc(q.Spec.Hard, q.Status.Hard, func(a, b resource.Quantity) bool { return quantity.Cmp(a, b) == 0 }) {
		return Status{Progressing, "NotEnforced", "its limits are not enforced yet"}
	}
	return Status{Healthy, "Enforced", "its limits are enforced"}
}

// disruptionBudget does not count pods: a budget that allows no disruption is doing its job.
func disruptionBudget(b *policyv1.PodDisruptionBudget) Status {
	// A sync that fails records no generation, so to wait for one would be to wait for ever.
	if c := meta.FindStatusCondition(b.Status.Conditions, policyv1.DisruptionAllowedCondition); c != nil && c.Reason == policyv1.SyncFailedReason {
		return Status{Failed, c.Reason, explain("its pods cannot be counted", c.Message)}
	}
	if b.Status.ObservedGeneration < b.Generation {
		return notObserved(b.Generation)
	}
	return Status{Healthy, "Enforced", "it is enforced"}
}

func autoscaler(object fields) Status {
	status := object.at("status")
	if seen, ok := status.number("observedGeneration"); ok && seen < object.generation() {
		return notObserved(object.generation())
	}
	// autoscaling/v1 has the conditions in an annotation.
	var annotated []any
	if json.Unmarshal([]byte(object.at("metadata").at("annotations").text("autoscaling.alpha.kubernetes.io/conditions")), &annotated) == nil {
		status = fields{"conditions": annotated}
	}
	all := conditionsOf(status)
	able, active := all.find("AbleToScale"), all.find("ScalingActive")
	switch {
	case able.isFalse():
		return able.as(Failed)
	case active.isFalse() && active.reason != "ScalingDisabled": // which is a target of zero replicas
		return active.as(Failed)
	case active.status == "" && !able.isTrue():
		return Status{Progressing, "Pending", "it has not looked at its target yet"}
	}
	return Status{Healthy, "Active", "it watches its target"}
}

func definition(object fields) Status {
	all := conditionsOf(object.at("status"))
	if names := all.find("NamesAccepted"); names.isFalse() {
		return names.as(Failed)
	}
	return decidedBy("Established", Progressing, "NonStructuralSchema")(object)
}

func signingRequest(object fields) Status {
	status := decidedBy("Approved", Progressing, "Denied", "Failed")(object)
	if status.State == Healthy && object.at("status").text("certificate") == "" {
		return Status{Progressing, "NotIssued", "it is approved, and its signer has issued no certificate"}
	}
	return status
}

func resourceClaim(object fields) Status {
	if object.at("status").at("allocation") == nil {
		return Status{Progressing, ReasonUnbound, "no devices are allocated to it"}
	}
	return Status{Healthy, "Allocated", "its devices are allocated"}
}

func taintRule(object fields) Status {
	if evicting := conditionsOf(object.at("status")).find("EvictionInProgress"); evicting.isTrue() {
		return evicting.as(Progressing)
	}
	return exists
}

func observed(object fields) Status {
	if seen, _ := object.at("status").number("observedGeneration"); seen < object.generation() {
		return notObserved(object.generation())
	}
	return Status{Healthy, "Observed", "its controller has seen it"}
}

// unless judges a kind that is healthy unless one of the conditions is True.
func unless(failures ...string) func(fields) Status {
	return func(object fields) Status {
		all := conditionsOf(object.at("status"))
		for _, name := range failures {
			if failure := all.find(name); failure.isTrue() {
				return failure.as(Failed)
			}
		}
		return exists
	}
}

// decidedBy judges a kind that is healthy while one condition is True, and none of the failures is.
func decidedBy(name string, otherwise State, failures ...string) func(fields) Status {
	return func(object fields) Status {
		if status := unless(failures...)(object); status.State == Failed {
			return status
		}
		switch c := conditionsOf(object.at("status")).find(name); {
		case c.status == "":
			return progressing("Pending", "it has no condition %s yet", name)
		case c.olderThan(object.generation()):
			return notObserved(object.generation())
		case c.isTrue():
			return c.as(Healthy)
		default:
			return c.as(otherwise)
		}
	}
}
