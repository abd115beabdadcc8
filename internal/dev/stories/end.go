package stories

import (
	"cmp"
	_ "embed"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/pass"
)

//go:embed testdata/ends.txt
var endsText string

// ends has the end of each story, by its name and pass.
var ends = func() map[string]string {
	ends := map[string]string{}
	for _, section := range strings.Split(endsText, "== ")[1:] {
		name, end, _ := strings.Cut(section, "\n")
		ends[name] = strings.TrimSpace(end)
	}
	return ends
}()

// recordEnd takes the place of the comparison while the tests renew the ends.
var recordEnd func(name, end string)

func (w *world) requireEnd(name string) {
	w.t.Helper()
	if recordEnd != nil {
		recordEnd(name, w.end())
		return
	}
	require.Contains(w.t, ends, name, "go test ./internal/dev/stories -update records it")
	defer func() { require.Equal(w.t, ends[name], w.end()) }() // shows the difference when Await gives up
	w.Await(func() bool { return w.end() == ends[name] })
}

// end describes the story's objects, without what two clusters choose differently: UIDs, times and generated names.
func (w *world) end() string {
	var lines []string
	for _, o := range w.Objects() {
		name := o.GetName()
		switch kind := kindOf(o); {
		case o.GetNamespace() != w.namespace && (kind != "ClusterRole" || name != w.namespace), name == "kube-root-ca.crt", kind == "ResourceQuota",
			kind == "ReplicaSet", kind == revisionKind:
			continue
		case kind == podKind && o.GetLabels()["app"] != "db":
			name = o.GetLabels()["app"] + "-*"
		}
		words := append([]string{kindOf(o), name}, describe(o)...)
		for _, owner := range o.GetOwnerReferences() {
			words = append(words, "of:"+owner.Kind)
		}
		if o.GetDeletionTimestamp() != nil {
			words = append(words, "deleting")
		}
		lines = append(lines, strings.ReplaceAll(strings.Join(words, " "), w.namespace, "NAMESPACE"))
	}
	slices.Sort(lines)
	ready := append([]string{"Ready:", cmp.Or(w.outcome.Ready.Reason, "none")}, slices.Sorted(slices.Values(w.problems()))...)
	return strings.Join(append(lines, strings.Join(ready, " ")), "\n")
}

func describe(o pass.Object) (words []string) {
	if template := TemplateOf(o); template != nil {
		words = describePod(&template.Spec)
	}
	switch o := o.(type) {
	case *corev1.Pod:
		words = append(describePod(&o.Spec), string(o.Status.Phase))
	case *corev1.PersistentVolumeClaim:
		words = append(words, sizeOf(o))
	case *corev1.ConfigMap:
		words = append(words, fmt.Sprint(o.Data))
	case *corev1.Secret:
		words = slices.Sorted(maps.Keys(o.Data))
	case *corev1.Service:
		words = append(words, string(o.Spec.Type), fmt.Sprint("headless:", o.Spec.ClusterIP == corev1.ClusterIPNone))
	case *appsv1.StatefulSet:
		words = append(words, fmt.Sprintf("%d/%d", o.Status.ReadyReplicas, *o.Spec.Replicas), string(o.Spec.UpdateStrategy.Type),
			string(o.Spec.PersistentVolumeClaimRetentionPolicy.WhenDeleted))
		for i := range o.Spec.VolumeClaimTemplates {
			words = append(words, sizeOf(&o.Spec.VolumeClaimTemplates[i]))
		}
	case *appsv1.Deployment:
		words = append(words, fmt.Sprintf("%d/%d", o.Status.AvailableReplicas, *o.Spec.Replicas))
	case *batchv1.Job:
		words = append(words, fmt.Sprint("succeeded:", o.Status.Succeeded), fmt.Sprint("suspended:", ptr.Deref(o.Spec.Suspend, false)))
	}
	return words
}

func describePod(spec *corev1.PodSpec) []string {
	container := &spec.Containers[0]
	words := []string{container.Image, container.Resources.Requests.Cpu().String(), container.Resources.Requests.Memory().String()}
	for _, variable := range container.Env {
		words = append(words, "$"+variable.Name)
	}
	return words
}
