package ephemeral_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/reconcilekit/reconcilekit/ephemeral"
	"github.com/reconcilekit/reconcilekit/internal/e2e/cluster"
)

// templateEdits each set one part of a template to something near the border of what is valid.
var templateEdits = []func(*rand.Rand, *template){
	func(r *rand.Rand, t *template) {
		t.ObjectMeta = pick(r, []metav1.ObjectMeta{
			{Name: "n"}, {GenerateName: "n"}, {Namespace: "n"}, {UID: "u"}, {ResourceVersion: "1"}, {Generation: 1},
			{CreationTimestamp: metav1.Unix(1, 0)}, {DeletionTimestamp: ptr.To(metav1.Unix(1, 0))}, {DeletionGracePeriodSeconds: ptr.To[int64](0)},
			{Finalizers: []string{"a.io/b"}}, {Finalizers: []string{}}, {OwnerReferences: []metav1.OwnerReference{{Name: "n"}}},
		}...)
	},
	func(r *rand.Rand, t *template) { t.Labels = map[string]string{word(r): word(r)} },
	func(r *rand.Rand, t *template) { t.Annotations = map[string]string{word(r): word(r)} },
	func(r *rand.Rand, t *template) {
		t.Annotations = map[string]string{"a": strings.Repeat("x", 256<<10-r.IntN(2))}
	},
	func(r *rand.Rand, t *template) {
		t.Spec.AccessModes = nil
		for range r.IntN(3) {
			t.Spec.AccessModes = append(t.Spec.AccessModes, pick(r, corev1.ReadWriteOncePod, corev1.ReadWriteOncePod, corev1.ReadOnlyMany, "RWO"))
		}
	},
	func(r *rand.Rand, t *template) {
		t.Spec.Resources.Requests = pick(r, nil, storage("0"), storage("-1Gi"), storage("1n"), storage("8Ei"), corev1.ResourceList{"size": {}})
	},
	func(r *rand.Rand, t *template) { t.Spec.Resources.Limits = pick(r, storage("-1"), storage("1")) },
	func(r *rand.Rand, t *template) { t.Spec.StorageClassName = optionalWord(r) },
	func(r *rand.Rand, t *template) { t.Spec.VolumeAttributesClassName = optionalWord(r) },
	func(r *rand.Rand, t *template) { t.Spec.VolumeName = word(r) },
	func(r *rand.Rand, t *template) {
		t.Spec.VolumeMode = ptr.To(pick(r, "", "block", corev1.PersistentVolumeBlock))
	},
	func(r *rand.Rand, t *template) {
		t.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
			{Key: pick(r, "k", word(r)), Operator: pick[metav1.LabelSelectorOperator](r, "In", "Exists", "Like"), Values: pick(r, nil, []string{word(r)})},
		}}
	},
	func(r *rand.Rand, t *template) {
		t.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: optionalWord(r), Kind: kind(r), Name: pick(r, "", "n", "n")}
	},
	func(r *rand.Rand, t *template) {
		t.Spec.DataSourceRef = &corev1.TypedObjectReference{APIGroup: optionalWord(r), Kind: kind(r), Name: pick(r, "", "n", "n"), Namespace: optionalWord(r)}
	},
	func(r *rand.Rand, t *template) {
		t.Spec.DataSource = &corev1.TypedLocalObjectReference{APIGroup: pick(r, nil, ptr.To("")), Kind: "PersistentVolumeClaim", Name: "n"}
		t.Spec.DataSourceRef = &corev1.TypedObjectReference{Kind: "PersistentVolumeClaim", Name: pick(r, "n", "n", "m"), Namespace: optionalWord(r)}
	},
}

// podEdits do the same to a pod, whose first volume is ephemeral.
var podEdits = []func(*rand.Rand, *corev1.Pod){
	func(r *rand.Rand, p *corev1.Pod) {
		p.Name = strings.Repeat("p", min(253, 251-len(p.Spec.Volumes[0].Name)+r.IntN(3)))
	},
	func(r *rand.Rand, p *corev1.Pod) { p.Name, p.GenerateName = "", strings.Repeat("p", pick(r, 5, 250)) },
	func(r *rand.Rand, p *corev1.Pod) { p.Spec.Volumes[0].Name = word(r) },
	func(_ *rand.Rand, p *corev1.Pod) { p.Spec.Volumes[0].Ephemeral.VolumeClaimTemplate = nil },
	func(_ *rand.Rand, p *corev1.Pod) { p.Spec.Volumes[0].EmptyDir = &corev1.EmptyDirVolumeSource{} },
	func(r *rand.Rand, p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, ephemeralVolume(pick(r, p.Spec.Volumes[0].Name, "another"), randomTemplate(r)))
	},
	func(r *rand.Rand, p *corev1.Pod) {
		p.Spec.Volumes = append(p.Spec.Volumes, claimVolume("ref", ephemeral.ClaimName(p, pick(r, p.Spec.Volumes[0].Name, "ref"))))
	},
}

func word(r *rand.Rand) string {
	return pick(r, "", "a", "a", "a.b", "a/b", "A", "a_b", "-a", "a b", strings.Repeat("a", 63), strings.Repeat("a", 64), strings.Repeat("a", 254))
}

func optionalWord(r *rand.Rand) *string { return pick(r, nil, ptr.To(word(r))) }
func kind(r *rand.Rand) string          { return pick(r, "", "PersistentVolumeClaim", "Seed") }

func TestValidationAgreesWithTheServer(t *testing.T) {
	t.Parallel()
	const pods = 1500
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	r := rand.New(rand.NewPCG(2, 2))
	refused, faults := 0, sets.New[string]()
	for n := range pods {
		pod := randomPod(r, namespace, n)
		for range r.IntN(3) {
			pick(r, templateEdits...)(r, pod.Spec.Volumes[0].Ephemeral.VolumeClaimTemplate)
		}
		if r.IntN(3) == 0 {
			pick(r, podEdits...)(r, pod)
		}

		ours := sets.New[string]()
		for _, err := range ephemeral.ValidatePod(pod) {
			ours.Insert(string(err.Type) + " " + err.Field)
		}
		theirs := serverFaults(t, c.Client.Create(t.Context(), pod.DeepCopy(), client.DryRunAll))
		require.Equal(t, theirs.Len() == 0, ours.Len() == 0, "pod %d: the server finds %v, and we %v", n, theirs, ours)
		assert.Empty(t, theirs.Difference(ours), "pod %d: faults that we miss", n)
		for fault := range ours.Difference(theirs) {
			// The server forgets the name of a volume that has another fault.
			assert.Contains(t, fault, field.ErrorTypeDuplicate, "pod %d: a fault that the server does not see", n)
		}
		refused += min(theirs.Len(), 1)
		faults = faults.Union(theirs)
	}
	t.Logf("%d pods, %d refused, with %d different faults", pods, refused, faults.Len())
	assert.InDelta(t, pods/2, refused, pods/4, "both answers are well represented")
}

// serverFaults returns the type and path of each cause of err.
func serverFaults(t *testing.T, err error) sets.Set[string] {
	t.Helper()
	faults := sets.New[string]()
	if err == nil {
		return faults
	}
	require.True(t, apierrors.IsInvalid(err), "%v", err)
	var status *apierrors.StatusError
	require.ErrorAs(t, err, &status)
	// The server names two fields by paths that no object has.
	paths := strings.NewReplacer("resources[storage]", "resources.requests.storage", "metadata.uID", "metadata.uid")
	for _, cause := range status.ErrStatus.Details.Causes {
		faults.Insert(string(cause.Type) + " " + paths.Replace(cause.Field))
	}
	return faults
}

func TestTemplateFaultsThatTheServerFindsLate(t *testing.T) {
	t.Parallel()
	c := cluster.Shared(t)
	namespace := c.Namespace(t)
	data := ephemeralVolume("data", newTemplate("", "1Gi"))
	for name, pod := range map[string]*corev1.Pod{
		"the claim name is too long":           newPod(namespace, strings.Repeat("p", 249), data),
		"a volume refers to a generated claim": newPod(namespace, "db-0", data, claimVolume("again", "db-0-data")),
	} {
		t.Run(name, func(t *testing.T) {
			set := &appsv1.StatefulSet{
				ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "db"},
				Spec: appsv1.StatefulSetSpec{
					Selector: &metav1.LabelSelector{MatchLabels: pod.Labels},
					Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
				},
			}
			errs := ephemeral.ValidateTemplate(&set.Spec.Template, nil, pod.Name)
			require.Len(t, errs, 1)
			require.NoError(t, c.Client.Create(t.Context(), set.DeepCopy(), client.DryRunAll))
			assert.Equal(t, sets.New(string(errs[0].Type)+" "+errs[0].Field), serverFaults(t, c.Client.Create(t.Context(), pod, client.DryRunAll)))
		})
	}
}
