package statefulset_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
)

func TestThePreviewOfASet(t *testing.T) {
	t.Parallel()
	token := func(string) string { return "one" }
	for _, tc := range []struct {
		name  string
		world func(*world)
		want  string // the changes, and then the problems
		says  string
	}{
		{"a settled set has nothing ahead", func(*world) {}, "", "No changes"},
		{"nor has one whose owner is being deleted", func(w *world) { w.setImage("v2"); w.Owner.SetDeletionTimestamp(&metav1.Time{Time: epoch}) }, "", ""},
		{"a missing set is created", func(w *world) { w.removeAll() }, "Create db", ""},
		{"a pod that is going anyway is left out", func(w *world) { w.setImage("v2"); w.terminate(w.objects()[podKind+"/db-0"]) }, "Change db", ""},
		{"and so is one that the strategy spares", func(w *world) { w.setImage("v2"); w.setPartition(1) }, "Change db", ""},
		{"the partition counts from the first ordinal to come", func(w *world) {
			w.Desired.Spec.Ordinals = &appsv1.StatefulSetOrdinals{Start: 1}
			w.settle()
			w.Desired.Spec.Ordinals.Start, *w.Desired.Spec.Replicas = 0, 2
			w.setPartition(1)
			w.setImage("v2")
		}, "Change db, Restart db-1", ""},
		{"a pod that is up to date needs no revision", func(w *world) { w.remove(revisionKind + "/" + w.set().Status.UpdateRevision) }, "", ""},
		{"a revert leaves alone a pod that was never updated", func(w *world) { w.setImage("v2"); w.step(); w.setImage("v1") }, "Change db", ""},
		{"a rollout that is under way goes on", func(w *world) { w.setImage("v2"); w.step() }, "Restart db-0", ""},
		{"an annotation is patched in, and no veto is asked for that", func(w *world) {
			w.vetoing("db-0")
			w.Resize.PatchAnnotations, w.Desired.Spec.Template.Annotations = []string{"note"}, map[string]string{"note": "x"}
		}, "Change db, Change db-0", "annotations in place\n"},
		{"a resize names the containers that it restarts", func(w *world) {
			w.Desired.Spec.Template.Spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceCPU, RestartPolicy: corev1.RestartContainer}}
			w.settle()
			w.setCPU("2")
		}, "Change db, Resize db-0", "That restarts db"},
		{"a broken pod is replaced, though it could be resized", func(w *world) {
			w.Inject(passtest.CrashingImage, "v1")
			w.restAtAnyReason()
			w.setCPU("2")
		}, "Change db, Restart db-0", "does not get ready"},
		{"a token restarts", func(w *world) { w.Restart = token }, "Restart db-0", "has asked"},
		{"but not under NeverRecreate", func(w *world) { w.Restart, w.Resize.NeverRecreate = token, true }, "Blocked db-0", ""},
		{"a lost revision needs a person", func(w *world) { w.label("db-0", "db-lost") }, "RevisionLost db-0", ""},
		{"unless the caller opts in", func(w *world) { w.label("db-0", "db-lost"); w.ReplaceLost = true }, "Restart db-0", ""},
		{"one that cannot be read now says nothing", func(w *world) {
			w.label("db-0", "db-earlier")
			w.failing("Get ControllerRevision db-earlier", errForbidden)
		}, "Refused db-earlier", ""},
		{"resources that the pod cannot have need a person", func(w *world) {
			rewrite(w.cluster, "db-0", func(pod *corev1.Pod) {
				pod.Spec.Containers[0].Resources.Limits = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")}
			})
			w.setCPU("2")
		}, "Change db, InvalidTarget db-0", ""},
		{"SkipDryRun skips this one too", func(w *world) {
			w.setImage("v2")
			w.SkipDryRun, w.fail = true, func(line string, _ pass.Call) error { assert.NotContains(w.t, line, "TryCreate"); return nil }
		}, "Change db, Restart db-0", ""},
		{"a damaged record holds the pods", func(w *world) { w.setImage("v2"); w.setRecord("{") }, "Change db, RecordUnreadable " + recordName, ""},
		{"a claim that is being deleted neither grows nor loses its pod", func(w *world) {
			w.terminate(w.objects()[claimKind+"/data-db-0"])
			w.setImage("v2")
			w.setSize(0, "2Gi")
		}, "Recreate db, ClaimDeleting data-db-0", ""},
		{"a class that cannot expand keeps the template", func(w *world) { w.Classes[0].AllowVolumeExpansion = nil; w.setSize(0, "2Gi") }, "NotExpandable data-db-0", ""},
		{"so does a size that no claim could have", func(w *world) { w.setSize(0, "1e30") }, "InvalidTemplate data-db-0", ""},
		{"a size that a webhook rewrites replaces nothing again", func(w *world) {
			w.rewriting(func(set *appsv1.StatefulSet) {
				set.Spec.VolumeClaimTemplates[0].Spec.Resources.Requests = storage("2Gi")
			})
			w.removeAll()
			w.setSize(0, "3Gi")
			w.settle()
		}, "", ""},
		{"a replacement that is recorded is seen through", func(w *world) { w.setSize(0, "2Gi"); w.until("Create StatefulSet"); w.control() }, "Recreate db", ""},
		{"a template that waits for its selector rolls the pods afterwards", func(w *world) {
			w.Recreate, w.Desired.Spec.Selector = true, hasApp()
			w.Desired.Spec.Template.Labels = map[string]string{"app": "store"}
		}, "Recreate db, Restart db-0", ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w := newWorld(t)
			*w.Desired.Spec.Replicas = 1
			w.start()
			tc.world(w)
			version := w.version
			preview, err := statefulset.Preview(w.read(), w.call)
			require.NoError(t, err)
			var all []string
			for _, change := range preview.Changes {
				all = append(all, fmt.Sprint(change.Action, " ", change.Object.Name))
			}
			for _, problem := range preview.Problems {
				all = append(all, problem.Reason+" "+problem.Object.Name)
			}
			assert.Equal(t, tc.want, strings.Join(all, ", "), "%s", preview)
			assert.Contains(t, preview.String()+"\n", tc.says)
			assert.Equal(t, version, w.version)
		})
	}
	_, err := statefulset.Preview(statefulset.Request{}, newWorld(t).call)
	require.ErrorIs(t, err, pass.ErrInvalid)
}
