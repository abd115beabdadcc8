package health

import (
	"encoding/json"
	"maps"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

type judge func(runtime.Object) (Status, error)

// judges has a row for each built-in kind with a status.
var judges = map[schema.GroupKind]judge{
	{Group: "apps", Kind: "DaemonSet"}:   as(daemonSet),
	{Group: "apps", Kind: "Deployment"}:  as(deployment),
	{Group: "apps", Kind: "ReplicaSet"}:  as(replicaSet),
	{Group: "apps", Kind: "StatefulSet"}: as(statefulSet),
	{Group: "batch", Kind: "CronJob"}:    as(cronJob),
	{Group: "batch", Kind: "Job"}:        as(job),

	{Kind: "Namespace"}:             as(namespace),
	{Kind: "Node"}:                  loosely(decidedBy("Ready", Failed)),
	{Kind: "PersistentVolume"}:      as(volume),
	{Kind: "PersistentVolumeClaim"}: as(claim),
	{Kind: "Pod"}:                   as(pod),
	{Kind: "ReplicationController"}: as(replicationController),
	{Kind: "ResourceQuota"}:         as(quota),
	{Kind: "Service"}:               as(service),

	{Group: "admissionregistration.k8s.io", Kind: "ValidatingAdmissionPolicy"}:  loosely(observed),
	{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}:           loosely(definition),
	{Group: "apiregistration.k8s.io", Kind: "APIService"}:                       loosely(decidedBy("Available", Progressing)),
	{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:                     loosely(autoscaler),
	{Group: "certificates.k8s.io", Kind: "CertificateSigningRequest"}:           loosely(signingRequest),
	{Group: "certificates.k8s.io", Kind: "PodCertificateRequest"}:               loosely(decidedBy("Issued", Progressing, "Denied", "Failed")),
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "FlowSchema"}:                 loosely(unless("Dangling")),
	{Group: "flowcontrol.apiserver.k8s.io", Kind: "PriorityLevelConfiguration"}: loosely(unless()),
	{Group: "internal.apiserver.k8s.io", Kind: "StorageVersion"}:                loosely(decidedBy("AllEncodingVersionsEqual", Progressing)),
	{Group: "networking.k8s.io", Kind: "Ingress"}:                               as(ingress),
	{Group: "networking.k8s.io", Kind: "ServiceCIDR"}:                           loosely(decidedBy("Ready", Progressing)),
	{Group: "policy", Kind: "PodDisruptionBudget"}:                              as(disruptionBudget),
	{Group: "resource.k8s.io", Kind: "DeviceTaintRule"}:                         loosely(taintRule),
	{Group: "resource.k8s.io", Kind: "ResourceClaim"}:                           loosely(resourceClaim),
	{Group: "storage.k8s.io", Kind: "CSINode"}:                                  loosely(csiNode),
	{Group: "storage.k8s.io", Kind: "VolumeAttachment"}:                         as(attachment),
	{Group: "storagemigration.k8s.io", Kind: "StorageVersionMigration"}:         loosely(decidedBy("Succeeded", Progressing, "Failed")),
}

// as makes a judge of a function for one Go type. Every other form of the kind is decoded into that type, and
// so gets the same answer.
func as[T any](decide func(*T) Status) judge {
	return func(object runtime.Object) (Status, error) {
		if typed, ok := any(object).(*T); ok {
			return decide(typed), nil
		}
		var content any = object
		if loose, ok := object.(runtime.Unstructured); ok {
			content = essentials(loose.UnstructuredContent())
		}
		typed := new(T)
		if err := recode(content, typed); err != nil {
			return Status{}, err
		}
		return decide(typed), nil
	}
}

// essentials leaves out the large parts that no judge reads.
func essentials(object fields) fields {
	spec := maps.Clone(object.at("spec"))
	for _, name := range []string{"template", "jobTemplate", "volumeClaimTemplates", "containers", "initContainers", "volumes"} {
		delete(spec, name)
	}
	return fields{"metadata": fields{"generation": object.at("metadata")["generation"]}, "spec": spec, "status": object["status"]}
}

// loosely makes a judge of a function for the unstructured form.
func loosely(decide func(fields) Status) judge {
	return func(object runtime.Object) (Status, error) {
		if loose, ok := object.(runtime.Unstructured); ok {
			return decide(loose.UnstructuredContent()), nil
		}
		var content map[string]any
		if err := recode(object, &content); err != nil {
			return Status{}, err
		}
		return decide(content), nil
	}
}

// recode goes through JSON text, whose encoder refuses the cycles that would overflow apimachinery's converter.
func recode(from, into any) error {
	text, err := json.Marshal(from)
	if err == nil {
		err = utiljson.Unmarshal(text, into)
	}
	if err != nil {
		return invalid(field.NewPath("object"), err.Error())
	}
	return nil
}
