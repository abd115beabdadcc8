package main

import (
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/revision"
)

// revisionOfStatefulSet is data as a StatefulSet stored it up to Kubernetes 1.33: defaults, null timestamp and all.
const revisionOfStatefulSet = `{"spec":{"template":{"$patch":"replace","metadata":{"creationTimestamp":null},"spec":{
	"containers":[{"image":"postgres:16","imagePullPolicy":"IfNotPresent","name":"db","resources":{"limits":{"cpu":"1"}},
	"terminationMessagePath":"/dev/termination-log","terminationMessagePolicy":"File"}],"dnsPolicy":"ClusterFirst",
	"restartPolicy":"Always","schedulerName":"default-scheduler","securityContext":{},"terminationGracePeriodSeconds":30}}}}`

func revisionTemplate(image, cpu string) *corev1.PodTemplateSpec {
	limits := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)}
	return &corev1.PodTemplateSpec{Spec: corev1.PodSpec{
		Containers: []corev1.Container{{Name: "db", Image: image, Resources: corev1.ResourceRequirements{Limits: limits}}},
	}}
}

// tourRevision follows a template from a StatefulSet's hands through a change and back.
func tourRevision() error {
	labels := map[string]string{"app": "db"}
	left := appsv1.ControllerRevision{ObjectMeta: metav1.ObjectMeta{Namespace: "prod", Name: "db-5678c47855", Labels: labels}, Revision: 1}
	left.Data.Raw = []byte(revisionOfStatefulSet)
	history := revision.History{
		Owner:     &metav1.ObjectMeta{Namespace: "prod", Name: "db", UID: "6b1f"},
		OwnerKind: schema.GroupVersionKind{Group: "example.com", Version: "v1", Kind: "Database"},
		Labels:    labels,
		Revisions: []appsv1.ControllerRevision{left},
		Members:   []revision.Member{{Revision: left.Name, Ready: true}},
	}

	for _, pass := range []struct{ story, image, cpu string }{
		{"An operator takes over from a StatefulSet, with a bare template", "postgres:16", "1"},
		{"Someone writes the CPU limit as 1000m", "postgres:16", "1000m"},
		{"Then asks for a new image and more CPU", "postgres:17", "2"},
		{"And takes it back", "postgres:16", "1"},
	} {
		history.Template = revisionTemplate(pass.image, pass.cpu)
		result, err := revision.Sync(history)
		if err != nil {
			return err
		}
		fmt.Printf("%s:\n  %s: %s\n", pass.story, result.Reason, result.Message)
		for _, step := range result.Steps {
			fmt.Printf("  write: %s %s\n", step.Action, step.Revision.Name)
			switch step.Action {
			case revision.Adopt:
				history.Revisions[0].OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(history.Owner, history.OwnerKind)}
			case revision.Create:
				history.Revisions = append(history.Revisions, *step.Revision)
			}
		}
	}
	return nil
}
