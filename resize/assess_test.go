package resize_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/marker"
	"github.com/reconcilekit/reconcilekit/internal/poddefaults"
	"github.com/reconcilekit/reconcilekit/resize"
)

// assessment is a row of the tables for Assess.
type assessment struct {
	from, to *corev1.PodTemplateSpec
	live     *corev1.PodTemplateSpec // what the pod has, if not from
	pod      func(*corev1.Pod)
	version  string // 1.34 by default
	policy   resize.Policy

	// One of these is wanted; with none, Unchanged.
	resized  string        // InPlace, with this spellPod
	recreate resize.Reason // Recreate, for this reason
	invalid  string        // an error about this field

	restarts []string
	stale    bool // app's VALUE
}

func runAssessments(t *testing.T, rows map[string]assessment) {
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			pod := running(cmp.Or(row.live, row.from))
			if row.pod != nil {
				row.pod(pod)
			}
			row.policy.Features = featuresOf(t, cmp.Or(row.version, "1.34"))
			a, err := resize.Assess(pod, row.from, row.to, row.policy)
			if row.invalid != "" {
				requireFieldError(t, err, row.invalid)
				assert.Zero(t, a)
				return
			}
			require.NoError(t, err)
			switch {
			case row.recreate != "":
				assert.Equal(t, "Recreate "+string(row.recreate), fmt.Sprint(a.Verdict, " ", a.Reason), a.Message)
				assert.Nil(t, a.Resized)
			case row.resized != "":
				require.Equal(t, resize.InPlace, a.Verdict, a.Message)
				assert.Equal(t, row.resized, spellPod(a.Resized))
				assert.Equal(t, pod.ObjectMeta, a.Resized.ObjectMeta)
			default:
				assert.Equal(t, resize.Unchanged, a.Verdict, a.Message)
			}
			assert.Regexp(t, `^[A-Z].*\.$`, a.Message)
			assert.Equal(t, row.restarts, a.Restarts)
			if row.stale {
				assert.Equal(t, []resize.EnvVar{{Container: "app", Name: "VALUE"}}, a.StaleEnv)
			} else {
				assert.Empty(t, a.StaleEnv)
			}
		})
	}
}

func TestAssessComparesWholeTemplates(t *testing.T) {
	patchable := resize.Policy{PatchLabels: []string{"team"}, PatchAnnotations: []string{"example.com/*"}}
	defaults := func(t *corev1.PodTemplateSpec) { poddefaults.Apply(&t.Spec) }
	alwaysPull := func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].ImagePullPolicy = corev1.PullAlways }
	hostPort := func(port int32) edit {
		return func(t *corev1.PodTemplateSpec) {
			t.Spec.HostNetwork, t.Spec.Containers[0].Ports = true, []corev1.ContainerPort{{ContainerPort: 80, HostPort: port}}
		}
	}
	runAssessments(t, map[string]assessment{
		"the server's defaults":           {from: template(small, defaults), to: template(small)},
		"beside new resources":            {from: template(small, defaults), to: template(large), resized: large},
		"or in the new template":          {from: template(small), to: template(large, defaults), resized: large},
		"a host port that was a default":  {from: template(small, hostPort(80)), to: template(large, hostPort(0)), resized: large},
		"a value that is not the default": {from: template(small, alwaysPull, defaults), to: template(large), recreate: resize.ReasonSpecChanged},
		"a zero with any exponent":        {from: template("cpu=0/1"), to: template("cpu=0e-999999999/1")},
		"a label rounds no memory, which would be a resize": {
			from:   template("memory=1.1Gi/", second("memory=1.1Gi/"), podLevel("memory=/4Gi")),
			to:     template("memory=1.1Gi/", second("memory=1.1Gi/"), podLevel("memory=/4Gi"), label("team", "x")),
			policy: patchable, resized: "memory=1181116006400m/; memory=1181116006400m/; memory=2362232012800m/4Gi",
		},
		"the same":               {from: template(small), to: template(small)},
		"another spelling":       {from: template("cpu=1/1"), to: template("cpu=1000m/1.0")},
		"a default, spelled out": {from: template("cpu=/1"), to: template("cpu=1/1"), live: template("cpu=1/1")},
		"less than is stored":    {from: template("cpu=100.1m/"), to: template("cpu=100.9m/"), live: template("cpu=101m/")},
		"resources":              {from: template(small), to: template(large), resized: large},
		"an image":               {from: template(small), to: template(large, newImage), recreate: resize.ReasonSpecChanged},
		"a container less":       {from: template(small, second(small)), to: template(small), recreate: resize.ReasonSpecChanged},
		"an ephemeral volume's claim": {
			from: template(small, ephemeralVolume("1Gi")), to: template(small, ephemeralVolume("2Gi")), recreate: resize.ReasonSpecChanged,
		},
		"a checksum":      {from: template(small, annotation("sum", "1")), to: template(large, annotation("sum", "2")), recreate: resize.ReasonMetadataChanged},
		"an empty label":  {from: template(small), to: template(small, label("canary", "")), recreate: resize.ReasonMetadataChanged},
		"a dropped label": {from: template(small, label("canary", "")), to: template(large), recreate: resize.ReasonMetadataChanged},
		"a finalizer": {
			from: template(small), to: template(large, func(t *corev1.PodTemplateSpec) { t.Finalizers = []string{"example.com/f"} }),
			recreate: resize.ReasonMetadataChanged,
		},
		"a creation time": {from: template(small), to: template(small, func(t *corev1.PodTemplateSpec) { t.CreationTimestamp.Time = noon })},
		"the revision label": {
			from: template(small, label(revisionLabel, "a")), to: template(large, label(revisionLabel, "b")), resized: large,
		},
		"keys that may be patched": {
			from: template(small), to: template(large, label("team", "x"), annotation("example.com/a", "x")), policy: patchable, resized: large,
		},
		"only such keys":                        {from: template(small), to: template(small, label("team", "x")), policy: patchable, resized: small},
		"a key is not a prefix":                 {from: template(small), to: template(small, label("teams", "x")), policy: patchable, recreate: resize.ReasonMetadataChanged},
		"a label is no annotation":              {from: template(small), to: template(small, annotation("team", "x")), policy: patchable, recreate: resize.ReasonMetadataChanged},
		"turned off":                            {from: template(small), to: template(large), policy: resize.Policy{Disabled: true}, recreate: resize.ReasonDisabled},
		"turned off, for a label too":           {from: template(small), to: template(small, label("team", "x")), policy: resize.Policy{Disabled: true, PatchLabels: []string{"team"}}, recreate: resize.ReasonDisabled},
		"a pod that has finished, and the same": {from: template(small), to: template(small), pod: func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }},
		"turned off, and the same":              {from: template(small), to: template(small), policy: resize.Policy{Disabled: true}},
	})
}

func TestAssessMerges(t *testing.T) {
	runAssessments(t, map[string]assessment{
		"an injected container stays": {
			from: template(small), to: template(large), live: template(small, sidecar(small)), resized: small + "; " + large,
		},
		"a LimitRange's values stay": {
			from: template("cpu=100m/"), to: template("cpu=150m/"), live: template(small), resized: "cpu=150m/200m memory=64Mi/128Mi",
		},
		"an autoscaler's value stays": {
			from: template("cpu=1/ memory=1Gi/"), to: template("cpu=2/ memory=1Gi/"), live: template("cpu=1/ memory=3Gi/"), resized: "cpu=2/ memory=3Gi/",
		},
		"unless it is above the new limit":    {from: template("cpu=1/4"), to: template("cpu=1/2"), live: template("cpu=3/4"), resized: "cpu=1/2"},
		"or below the new request":            {from: template("cpu=1/4"), to: template("cpu=3/4"), live: template("cpu=1/2"), resized: "cpu=3/4"},
		"a request follows its limit":         {from: template("cpu=/1"), to: template("cpu=/2"), live: template("cpu=1/1"), resized: "cpu=2/2"},
		"also on a pod that was never stored": {from: template("cpu=/1 memory=/1Gi"), to: template("cpu=/2 memory=/1Gi"), resized: "cpu=2/2 memory=1Gi/1Gi"},
		"which is Guaranteed":                 {from: template("cpu=/1 memory=/1Gi"), to: template("cpu=1/2 memory=/1Gi"), recreate: resize.ReasonQOSChanged},
		"with its init containers": {
			from: template("cpu=/1 memory=/1Gi", initContainer("cpu=/1 memory=/1Gi")), to: template("cpu=/2 memory=/2Gi", initContainer("cpu=/1 memory=/1Gi")),
			resized: "cpu=1/1 memory=1Gi/1Gi; cpu=2/2 memory=2Gi/2Gi",
		},
		"or by its own limits": {
			version: "1.36", from: template("", podLevel("cpu=/1 memory=/1Gi")), to: template("", podLevel("cpu=/2 memory=/1Gi")), resized: "; cpu=2/2 memory=1Gi/1Gi",
		},
		"a dropped request is its limit": {from: template("cpu=1/2"), to: template("cpu=/2"), resized: "cpu=2/2"},
		"the pod has it already":         {from: template(small), to: template(large), live: template(large)},
		"a container that a webhook removed": {
			from: template(small, second(small)), to: template(small, second(large)), live: template(small), recreate: resize.ReasonContainerMissing,
		},
		"such a container, unchanged": {from: template(small, second(small)), to: template(large, second(small)), live: template(small), resized: large},

		"new memory is whole bytes":       {from: template("memory=1Mi/"), to: template("memory=0.1Gi/"), resized: "memory=107374183/"},
		"and so is untouched memory":      {from: template("cpu=1/", second("memory=0.1Gi/")), to: template("cpu=2/", second("memory=0.1Gi/")), resized: "cpu=2/; memory=107374183/"},
		"but not an init container's":     {from: template("cpu=1/", initContainer("memory=0.1Gi/")), to: template("cpu=2/", initContainer("memory=0.1Gi/")), resized: "memory=107374182400m/; cpu=2/"},
		"rounding alone is no resize":     {from: template("memory=0.1Gi/"), to: template("memory=107374183/")},
		"rounding restarts no container":  {from: template("cpu=1/ memory=0.1Gi/", restartOn("memory")), to: template("cpu=2/ memory=0.1Gi/", restartOn("memory")), resized: "cpu=2/ memory=107374183/"},
		"a change under RestartContainer": {from: template(small, restartOn("memory"), second(small)), to: template(large, restartOn("memory"), second(large)), resized: large + "; " + large, restarts: []string{"app"}},
	})
}

func initRestart(t *corev1.PodTemplateSpec) {
	t.Spec.InitContainers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: "cpu", RestartPolicy: corev1.RestartContainer}}
}

func TestAssessAppliesTheServersRules(t *testing.T) {
	claim := func(t *corev1.PodTemplateSpec) {
		t.Spec.Containers[0].Resources.Claims = []corev1.ResourceClaim{{Name: "gpu"}}
	}
	initClaim := func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers[0].Resources.Claims = []corev1.ResourceClaim{{Name: "gpu"}}
	}
	podClaim := func(t *corev1.PodTemplateSpec) { t.Spec.Resources.Claims = []corev1.ResourceClaim{{Name: "gpu"}} }
	grown := func(reason resize.Reason, pod func(*corev1.Pod)) assessment {
		return assessment{from: template(small), to: template(large), pod: pod, recreate: reason}
	}
	const fixed, fixedLarger = "cpu=1/1 memory=1Gi/1Gi", "cpu=2/2 memory=1Gi/1Gi"
	runAssessments(t, map[string]assessment{
		"BestEffort gains a request":   {from: template(""), to: template("cpu=100m/"), recreate: resize.ReasonQOSChanged},
		"zero is no request":           {from: template("cpu=1/"), to: template("cpu=0/"), recreate: resize.ReasonQOSChanged},
		"Guaranteed stays":             {from: template(fixed), to: template(fixedLarger), resized: fixedLarger},
		"Guaranteed ends":              {from: template(fixed), to: template("cpu=1/2 memory=1Gi/1Gi"), recreate: resize.ReasonQOSChanged},
		"an injected container counts": {from: template(fixed), to: template("cpu=1/2 memory=1Gi/1Gi"), live: template(fixed, second("")), resized: "cpu=1/2 memory=1Gi/1Gi; "},
		"the stored class counts":      grown(resize.ReasonQOSChanged, func(p *corev1.Pod) { p.Status.QOSClass = corev1.PodQOSGuaranteed }),
		"a limit is added":             {from: template("cpu=1/"), to: template("cpu=1/2"), resized: "cpu=1/2"},
		"a limit is removed":           {from: template("cpu=1/2"), to: template("cpu=1/"), recreate: resize.ReasonResourceRemoved},
		"a limit becomes zero":         {from: template("cpu=0/2 memory=1Gi/"), to: template("cpu=0/0 memory=1Gi/"), recreate: resize.ReasonResourceRemoved},
		"a limit of zero is added":     {from: template("memory=1Gi/"), to: template("cpu=0/0 memory=1Gi/"), resized: "cpu=0/0 memory=1Gi/"},
		"the first running container speaks for the kubelet": {
			from: template(small, second("")), to: template(large, second("")), resized: large + "; ",
			pod: func(p *corev1.Pod) { p.Status.ContainerStatuses[1].Resources = nil },
		},
		"a request becomes zero":         {from: template("cpu=1/2"), to: template("cpu=0/2"), resized: "cpu=0/2"},
		"a request is removed":           {from: template("cpu=1/ memory=1Gi/"), to: template("cpu=1/"), recreate: resize.ReasonResourceRemoved},
		"only a memory request":          {from: template("memory=200Mi/800Mi"), to: template("memory=400Mi/800Mi"), resized: "memory=400Mi/800Mi"},
		"a GPU":                          {from: template(small), to: template(small + " example.com/gpu=/1"), recreate: resize.ReasonResourceImmutable},
		"storage, into an empty list":    {from: template("cpu=1/"), to: template("cpu=1/ ephemeral-storage=/1Gi"), recreate: resize.ReasonResourceImmutable},
		"beside an unchanged GPU":        {from: template(small + " example.com/gpu=1/1"), to: template(large + " example.com/gpu=1/1"), resized: large},
		"a lower memory limit on 1.33":   {version: "1.33", from: template("memory=1Mi/200Mi"), to: template("memory=1Mi/150Mi"), recreate: resize.ReasonMemoryLimitLowered},
		"a new memory limit on 1.33":     {version: "1.33", from: template("memory=1Mi/"), to: template("memory=1Mi/150Mi"), recreate: resize.ReasonMemoryLimitLowered},
		"a higher memory limit on 1.33":  {version: "1.33", from: template(small), to: template(large), resized: large},
		"a lower one, with a restart":    {version: "1.33", from: template(large, restartOn("memory")), to: template(small, restartOn("memory")), resized: small, restarts: []string{"app"}},
		"a lower memory limit on 1.34":   {from: template(large), to: template(small), resized: small},
		"1.32":                           {version: "1.32", from: template(small), to: template(large), recreate: resize.ReasonUnsupported},
		"a sidecar":                      {version: "1.33", from: template(small, sidecar(small)), to: template(small, sidecar(large)), resized: large + "; " + small},
		"an init container on 1.35":      {version: "1.35", from: template(small, initContainer(small)), to: template(small, initContainer(large)), recreate: resize.ReasonInitContainer},
		"an init container on 1.36":      {version: "1.36", from: template(small, initContainer(small)), to: template(small, initContainer(large)), resized: large + "; " + small},
		"one that asks for a restart":    {version: "1.36", from: template(small, initContainer(small), initRestart), to: template(small, initContainer(large), initRestart), recreate: resize.ReasonInitContainer},
		"an unchanged claim on 1.36":     {version: "1.36", from: template(small, claim), to: template(large, claim), recreate: resize.ReasonResourceClaims},
		"an unchanged claim on 1.37":     {version: "1.37", from: template(small, claim), to: template(large, claim), resized: large},
		"an init container's claim":      {from: template(small, initContainer(small), initClaim), to: template(large, initContainer(small), initClaim), resized: small + "; " + large},
		"a new claim":                    {version: "1.37", from: template(small), to: template(small, claim), recreate: resize.ReasonResourceClaims},
		"a new claim of the pod":         {version: "1.37", from: template(small, podLevel("")), to: template(small, podLevel(""), podClaim), recreate: resize.ReasonResourceClaims},
		"Windows":                        grown(resize.ReasonWindowsPod, func(p *corev1.Pod) { p.Spec.OS = &corev1.PodOS{Name: corev1.Windows} }),
		"Windows, by its node selector":  grown(resize.ReasonWindowsPod, func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{corev1.LabelOSStable: "windows"} }),
		"static":                         grown(resize.ReasonStaticPod, func(p *corev1.Pod) { p.Annotations = map[string]string{corev1.MirrorPodAnnotationKey: ""} }),
		"succeeded":                      grown(resize.ReasonPodFinished, func(p *corev1.Pod) { p.Status.Phase = corev1.PodSucceeded }),
		"failed":                         grown(resize.ReasonPodFinished, func(p *corev1.Pod) { p.Status.Phase = corev1.PodFailed }),
		"terminating":                    grown(resize.ReasonPodTerminating, func(p *corev1.Pod) { p.DeletionTimestamp = &metav1.Time{Time: noon} }),
		"an old kubelet":                 grown(resize.ReasonUnsupported, func(p *corev1.Pod) { p.Status.ContainerStatuses[0].Resources = nil }),
		"a container that is to start":   {from: template(small), to: template(large), resized: large, pod: func(p *corev1.Pod) { p.Status.ContainerStatuses[0] = corev1.ContainerStatus{Name: "app"} }},
		"no rule binds a label's change": {version: "1.32", from: template(small), to: template(small, label("a", "b")), policy: resize.Policy{PatchLabels: []string{"*"}}, resized: small},
	})
}

func TestAssessWithoutSidecars(t *testing.T) {
	p := resize.Policy{Features: resize.Features{NoSidecars: true}}
	from := template(small, sidecar("memory=0.1Gi/"))
	a, err := resize.Assess(running(from), from, template(small, sidecar("memory=1Gi/")), p)
	require.NoError(t, err)
	assert.Equal(t, resize.ReasonInitContainer, a.Reason)

	a, err = resize.Assess(running(from), from, template(large, sidecar("memory=0.1Gi/")), p)
	require.NoError(t, err)
	assert.Equal(t, "memory=107374182400m/; "+large, spellPod(a.Resized), "a sidecar that cannot be resized is not rounded")
}

func TestAssessPodLevelResources(t *testing.T) {
	const whole = "cpu=2/4 memory=1Gi/1Gi"
	runAssessments(t, map[string]assessment{
		"untouched, on 1.35": {version: "1.35", from: template(small, podLevel(whole)), to: template(large, podLevel(whole)), recreate: resize.ReasonPodLevelResources},
		"untouched, on 1.36": {version: "1.36", from: template(small, podLevel(whole)), to: template(large, podLevel(whole)), resized: large + "; " + whole},
		"dropped by 1.33":    {version: "1.33", from: template(small, podLevel("cpu=/4")), to: template(large, podLevel("cpu=/4")), live: template(small), resized: large},
		"empty":              {from: template(small, podLevel("")), to: template(large, podLevel("")), resized: large + "; "},
		"changed":            {version: "1.36", from: template("", podLevel("cpu=1/2")), to: template("", podLevel("cpu=2/3")), resized: "; cpu=2/3"},
		"in whole bytes":     {version: "1.36", from: template("", podLevel("memory=1Mi/")), to: template("", podLevel("memory=0.1Gi/")), resized: "; memory=107374183/"},
		"an init container may have a higher limit": {
			version: "1.36", from: template("", initContainer("cpu=1/4"), podLevel("cpu=1/2")), to: template("", initContainer("cpu=1/4"), podLevel("cpu=1/3")),
			resized: "cpu=1/4; ; cpu=1/3",
		},
		"and is not restarted": {
			version: "1.36", from: template("", initContainer(""), initRestart, podLevel("cpu=1/2")), to: template("", initContainer(""), initRestart, podLevel("cpu=1/3")),
			resized: "; ; cpu=1/3",
		},
		"added":                  {version: "1.36", from: template(small), to: template(small, podLevel(whole)), recreate: resize.ReasonPodLevelResources},
		"removed":                {version: "1.36", from: template(small, podLevel(whole)), to: template(small), recreate: resize.ReasonResourceRemoved},
		"they alone decide QoS":  {version: "1.36", from: template(small, podLevel(whole)), to: template(small, podLevel("cpu=4/4 memory=1Gi/1Gi")), recreate: resize.ReasonQOSChanged},
		"a request is the limit": {version: "1.36", from: template("", podLevel("cpu=/1")), to: template("", podLevel("cpu=/2")), live: template("", podLevel("cpu=1/1")), resized: "; cpu=2/2"},
		"or the containers' total": {
			version: "1.36", from: template("cpu=3/", podLevel("cpu=/8")), to: template("cpu=2/", podLevel("cpu=/8")),
			live: template("cpu=3/", podLevel("cpu=3/8")), resized: "cpu=2/; cpu=2/8",
		},
		"injected ones included": {
			version: "1.36", from: template("cpu=1/", podLevel("cpu=/8")), to: template("cpu=2/", podLevel("cpu=/8")),
			live: template("cpu=1/", sidecar("cpu=1/"), podLevel("cpu=2/8")), resized: "cpu=1/; cpu=2/; cpu=3/8",
		},
		"where an init container runs beside the sidecars before it": {
			version: "1.36", from: template("cpu=1/", sidecar("cpu=1/"), initContainer("cpu=3/"), podLevel("cpu=/8")),
			to:   template("cpu=2/", sidecar("cpu=1/"), initContainer("cpu=3/"), podLevel("cpu=/8")),
			live: template("cpu=1/", sidecar("cpu=1/"), initContainer("cpu=3/"), podLevel("cpu=4/8")), resized: "cpu=1/; cpu=3/; cpu=2/; cpu=4/8",
		},
		"rounding keeps the containers within the pod": {
			version: "1.36", from: template("", second(""), podLevel("memory=1Mi/1Mi")),
			to:      template("memory=0.1Gi/", second("memory=0.1Gi/"), podLevel("memory=0.2Gi/0.2Gi")),
			resized: "memory=107374183/; memory=107374183/; memory=214748366/214748366",
		},
		"the pod's limit restarts a container without one": {
			version: "1.36", from: template("", restartOn("cpu"), podLevel("cpu=1/2")), to: template("", restartOn("cpu"), podLevel("cpu=1/3")),
			resized: "; cpu=1/3", restarts: []string{"app"},
		},
		"and is in its variable": {
			version: "1.36", from: template("", envOf("", "limits.cpu", "1"), podLevel("cpu=1/2")), to: template("", envOf("", "limits.cpu", "1"), podLevel("cpu=1/3")),
			recreate: resize.ReasonStaleEnv, stale: true,
		},
	})
}

func TestAssessDerivesPodLevelValuesAgain(t *testing.T) {
	const asks, one, two = "memory=1Gi/", "memory=256Mi/1Gi", "memory=256Mi/2Gi"
	pair := func(size, own string) *corev1.PodTemplateSpec { return template(size, second(size), podLevel(own)) }
	rows := map[string]assessment{
		"up with the containers":   {from: pair(one, asks), to: pair(two, asks), live: pair(one, "memory=1Gi/2Gi"), resized: two + "; " + two + "; memory=1Gi/4Gi"},
		"down with the containers": {from: pair(two, asks), to: pair(one, asks), live: pair(two, "memory=1Gi/4Gi"), resized: one + "; " + one + "; memory=1Gi/2Gi"},
		"up with the pod's request": {
			from: pair(one, asks), to: pair(one, "memory=3Gi/"), live: pair(one, "memory=1Gi/2Gi"), resized: one + "; " + one + "; memory=3Gi/3Gi",
		},
		"beside a limit for another resource": {
			from: template(one, podLevel("cpu=1/1")), to: template(two, podLevel("cpu=1/1")),
			live: template(one, podLevel("cpu=1/1 memory=256Mi/1Gi")), resized: two + "; cpu=1/1 memory=256Mi/2Gi",
		},
		"a derived request too, which keeps the QoS class": {
			from: template("memory=/2Gi", podLevel("cpu=1/")), to: template("memory=/1Gi", podLevel("cpu=1/")),
			live: template("memory=2Gi/2Gi", podLevel("cpu=1/ memory=2Gi/2Gi")), resized: "memory=1Gi/1Gi; cpu=1/ memory=1Gi/1Gi",
		},
		"injected containers count": {
			from: template(one, podLevel(asks)), to: template(two, podLevel(asks)),
			live: template(one, sidecar(one), podLevel("memory=1Gi/2Gi")), resized: one + "; " + two + "; memory=1Gi/3Gi",
		},
		"after a webhook's change": {
			from: template(two, podLevel(asks)), to: template(one, podLevel(asks)),
			live: template("memory=256Mi/3Gi", podLevel("memory=1Gi/3Gi")), resized: one + "; memory=1Gi/1Gi",
		},
		"down to an init container's fraction of a byte": {
			from: template(two, initContainer("memory=1/1.1Gi"), podLevel(asks)), to: template(one, initContainer("memory=1/1.1Gi"), podLevel(asks)),
			live: template(two, initContainer("memory=1/1.1Gi"), podLevel("memory=1Gi/2Gi")), resized: "memory=1/1181116006400m; " + one + "; memory=1Gi/1181116007",
		},
		"empty resources of a pod that is BestEffort anyway": {
			from: template("", podLevel("")), to: template(large, podLevel("")), recreate: resize.ReasonQOSChanged,
			pod: func(p *corev1.Pod) { p.Status.QOSClass = corev1.PodQOSBestEffort },
		},
		"no resources of its own, and BestEffort": {
			from: template(small), to: template(large), recreate: resize.ReasonQOSChanged,
			pod: func(p *corev1.Pod) { p.Status.QOSClass = corev1.PodQOSBestEffort },
		},
		"after an autoscaler's change": {
			from: template(two, podLevel(asks)), to: template(one, podLevel(asks)),
			live: template("memory=256Mi/1536Mi", podLevel("memory=1Gi/2Gi")), resized: one + "; memory=1Gi/1Gi",
		},
		"in whole bytes": {
			from: pair(one, "memory=1/"), to: pair("memory=0/0.1Gi", "memory=1/"), live: pair(one, "memory=1/2Gi"),
			resized: "memory=0/107374183; memory=0/107374183; memory=1/214748366",
		},
		"someone else's is not lowered": {from: pair(two, asks), to: pair(one, asks), live: pair(two, "memory=1Gi/8Gi"), resized: one + "; " + one + "; memory=1Gi/8Gi"},
		"but is raised":                 {from: pair(one, asks), to: pair(two, asks), live: pair(one, "memory=1Gi/3Gi"), resized: two + "; " + two + "; memory=1Gi/4Gi"},
		"unless the change is not about it": {
			from: pair(one, asks), to: pair("memory=128Mi/1Gi", asks), live: pair(one, "memory=1Gi/1536Mi"),
			resized: "memory=128Mi/1Gi; memory=128Mi/1Gi; memory=1Gi/1536Mi",
		},
		"a stated one stays":    {from: pair(one, "memory=1Gi/2Gi"), to: pair(two, "memory=1Gi/2Gi"), resized: two + "; " + two + "; memory=1Gi/2Gi"},
		"1.36 has derived none": {from: pair(one, asks), to: pair(two, asks), resized: two + "; " + two + "; " + asks},
		"a new pod would have none, as a container has no limit": {
			from: pair(one, asks), to: pair("memory=256Mi/", "memory=3Gi/"), live: pair(one, "memory=1Gi/2Gi"), recreate: resize.ReasonResourceRemoved,
		},
		"or as it has no resources of its own": {
			from: template(one, podLevel(asks)), to: template(two), live: template(one, podLevel("memory=1Gi/1Gi")), recreate: resize.ReasonResourceRemoved,
		},
		"more huge pages need a new pod, and are no error": {
			from: template(one+" hugepages-2Mi=/2Mi", second(""), podLevel(asks)), to: template(one+" hugepages-2Mi=/4Mi", second(""), podLevel(asks)),
			live: template(one+" hugepages-2Mi=2Mi/2Mi", second(""), podLevel(asks+" hugepages-2Mi=2Mi/2Mi")), recreate: resize.ReasonResourceImmutable,
		},
		"empty resources made the pod BestEffort": {
			from: template(small, podLevel("")), to: template(large, podLevel("")), resized: large + "; ",
			pod: func(p *corev1.Pod) { p.Status.QOSClass = corev1.PodQOSBestEffort },
		},
	}
	for name, row := range rows {
		row.version = "1.37"
		rows[name] = row
	}
	runAssessments(t, rows)
}

func TestAssessKnowsWhatAProcessSees(t *testing.T) {
	both := func(a assessment, from, to string, edits ...edit) assessment {
		a.from, a.to = template(from, edits...), template(to, edits...)
		return a
	}
	stale := assessment{recreate: resize.ReasonStaleEnv, stale: true}
	memoryLimit, heap := envOf("", "limits.memory", "0"), resize.Policy{NeedRestart: []corev1.ResourceName{"memory"}}
	all := resize.Policy{PatchLabels: []string{"*"}, PatchAnnotations: []string{"*"}}
	inInit := func(t *corev1.PodTemplateSpec) {
		t.Spec.InitContainers[0].Env, t.Spec.Containers[0].Env = t.Spec.Containers[0].Env, nil
	}
	runAssessments(t, map[string]assessment{
		"a limit in a variable":        both(stale, small, large, memoryLimit),
		"a request in a variable":      both(stale, "cpu=100m/1", "cpu=101m/1", envOf("", "requests.cpu", "1m")),
		"a limit that was the node's":  both(stale, "cpu=1/", "cpu=1/1", envOf("", "limits.cpu", "0")),
		"past a whole divisor":         both(stale, "cpu=1/1", "cpu=1/1001m", envOf("", "limits.cpu", "0")),
		"within one divisor":           both(assessment{resized: large}, small, large, envOf("", "limits.cpu", "0")),
		"a resource that stays":        both(assessment{resized: "cpu=2/ memory=1Gi/1Gi"}, "cpu=1/ memory=1Gi/1Gi", "cpu=2/ memory=1Gi/1Gi", memoryLimit),
		"allowed, and still reported":  both(assessment{policy: resize.Policy{AllowStaleEnv: true}, resized: large, stale: true}, small, large, memoryLimit),
		"renewed by a restart":         both(assessment{resized: large, restarts: []string{"app"}}, small, large, memoryLimit, restartOn("cpu")),
		"resized by someone else":      both(assessment{live: template(large, memoryLimit), recreate: resize.ReasonStaleEnv, stale: true}, small, large, memoryLimit),
		"in an init container":         both(assessment{resized: small + "; " + large}, small, large, initContainer(small), envOf("app", "limits.memory", "0"), inInit),
		"another field":                both(assessment{resized: large}, small, large, envOfField("metadata.name")),
		"the revision label":           both(stale, small, large, envOfField("metadata.labels['"+revisionLabel+"']")),
		"a heap":                       both(assessment{policy: heap, recreate: resize.ReasonRestartNeeded}, small, large),
		"a heap, with a restart":       both(assessment{policy: heap, resized: large, restarts: []string{"app"}}, small, large, restartOn("memory")),
		"a heap, when only cpu varies": both(assessment{policy: heap, resized: "cpu=2/ memory=1Gi/"}, "cpu=1/ memory=1Gi/", "cpu=2/ memory=1Gi/"),
		"a heap in an init container": {
			version: "1.36", from: template(small, initContainer(small)), to: template(small, initContainer(large)), policy: heap, resized: large + "; " + small,
		},
		"another container's limit": {
			from: template(small, second(small), envOf("second", "limits.memory", "1Mi")), to: template(small, second(large), envOf("second", "limits.memory", "1Mi")),
			recreate: resize.ReasonStaleEnv, stale: true,
		},
		"a patched label": {
			from: template(small, envOfField("metadata.labels['a']")), to: template(small, envOfField("metadata.labels['a']"), label("a", "b")),
			policy: all, recreate: resize.ReasonStaleEnv, stale: true,
		},
		"a patched annotation": {
			from: template(small, envOfField("metadata.annotations['a']")), to: template(small, envOfField("metadata.annotations['a']"), annotation("a", "b")),
			policy: all, recreate: resize.ReasonStaleEnv, stale: true,
		},
	})
}

func TestAssessRefusesBadInput(t *testing.T) {
	const app = "to.spec.containers[name=app].resources."
	to := func(more, path string) assessment {
		return assessment{from: template(small), to: template(small + " " + more), invalid: app + path}
	}
	withPolicy := func(p resize.Policy, path string) assessment {
		return assessment{from: template(small), to: template(large), policy: p, invalid: "policy." + path}
	}
	runAssessments(t, map[string]assessment{
		"no old template":                  {live: template(small), to: template(small), invalid: "from"},
		"no new template":                  {from: template(small), invalid: "to"},
		"a request above its limit":        {from: template(small), to: template("cpu=2/1"), invalid: app + "requests.cpu"},
		"also beside a new image":          {from: template(small), to: template("cpu=2/1", newImage), invalid: app + "requests.cpu"},
		"also when turned off":             {from: template(small), to: template("cpu=2/1"), policy: resize.Policy{Disabled: true}, invalid: app + "requests.cpu"},
		"above a LimitRange's limit":       {from: template("cpu=100m/"), to: template("cpu=600m/"), live: template("cpu=100m/500m"), invalid: app + "requests.cpu"},
		"less of a GPU than is fixed":      {from: template(small), to: template("example.com/gpu=1/2"), invalid: app + "requests.example.com/gpu"},
		"or of huge pages":                 {from: template(small), to: template(small + " hugepages-2Mi=2Mi/4Mi"), invalid: app + "requests.hugepages-2Mi"},
		"no containers":                    {from: template(small), to: &corev1.PodTemplateSpec{}, invalid: "to.spec.containers"},
		"a misspelt request":               to("memroy=1Gi/", "requests.memroy"),
		"a misspelt limit":                 to("memroy=/1Gi", "limits.memroy"),
		"a resource of volumes":            to("storage=1Gi/", "requests.storage"),
		"a name that is none":              to("example.com/a/b=/1", "limits.example.com/a/b"),
		"a quota's name":                   to("requests.example.com/gpu=/1", "limits.requests.example.com/gpu"),
		"a GPU without a limit":            to("example.com/gpu=1/", "limits.example.com/gpu"),
		"half a GPU":                       to("example.com/gpu=/500m", "limits.example.com/gpu"),
		"huge pages without a limit":       to("hugepages-2Mi=2Mi/", "limits.hugepages-2Mi"),
		"half a huge page":                 to("hugepages-2Mi=/3Mi", "limits.hugepages-2Mi"),
		"a page size that is none":         to("hugepages-2MB=/2Mi", "limits.hugepages-2MB"),
		"a page of nothing":                to("hugepages-0=/0", "limits.hugepages-0"),
		"a page too small to parse":        to("hugepages-1e-999999999=/1", "limits.hugepages-1e-999999999"),
		"a page too vast to count":         to("hugepages-1e999999999=/1", "limits.hugepages-1e999999999"),
		"huge pages alone":                 {from: template(small), to: template("hugepages-2Mi=/2Mi"), invalid: "to.spec.containers[name=app].resources"},
		"a GPU's limit is dropped":         {from: template("example.com/gpu=1/1"), to: template("example.com/gpu=1/"), invalid: app + "limits.example.com/gpu"},
		"a misspelling in a new container": {from: template(small), to: template(small, sidecar("cpus=1/")), invalid: "to.spec.initContainers[name=proxy].resources.requests.cpus"},
		"a GPU for the whole pod":          {from: template(small), to: template(small, podLevel("example.com/gpu=/1")), invalid: "to.spec.resources.limits.example.com/gpu"},
		"a negative amount":                {from: template(small), to: template("cpu=-1/"), invalid: app + "requests.cpu"},
		"an amount too vast to add":        {from: template(small), to: template("cpu=/1e999999999"), invalid: app + "limits.cpu"},
		"the same in the pod's own":        {from: template("", podLevel("cpu=/1e999999999")), to: template(small), live: template(small), invalid: "from.spec.resources.limits.cpu"},
		"a sidecar":                        {from: template(small), to: template(small, sidecar("cpu=2/1")), invalid: "to.spec.initContainers[name=proxy].resources.requests.cpu"},
		"a limit above the pod's":          {from: template(small), to: template("cpu=1/4", podLevel("cpu=1/2")), invalid: app + "limits.cpu"},
		"requests above the pod's":         {from: template(small), to: template("cpu=1/", second("cpu=1/"), podLevel("cpu=1/2")), invalid: "to.spec.resources.requests.cpu"},
		"the same by an injected one": {
			version: "1.36", from: template("cpu=1/", podLevel("cpu=2/4")), to: template("cpu=2/", podLevel("cpu=2/4")),
			live: template("cpu=1/", second("cpu=1/"), podLevel("cpu=2/4")), invalid: "to.spec.resources.requests.cpu",
		},
		"two containers of one name": {from: template(small), to: template(small, second(small), second(large)), invalid: "to.spec.containers"},
		"a damaged marker": {
			from: template(small, annotation(marker.Annotation, "{")), to: template(large), invalid: `pod.metadata.annotations["reconcilekit/resize"]`,
		},
		"a label that is none":     withPolicy(resize.Policy{RevisionLabel: "a b"}, "RevisionLabel"),
		"a misspelt resource":      withPolicy(resize.Policy{NeedRestart: []corev1.ResourceName{"mem"}}, "NeedRestart[0]"),
		"a star in the middle":     withPolicy(resize.Policy{PatchLabels: []string{"*.io/a"}}, "PatchLabels[0]"),
		"an empty key":             withPolicy(resize.Policy{PatchAnnotations: []string{""}}, "PatchAnnotations[0]"),
		"a negative soak":          withPolicy(resize.Policy{Soak: -time.Second}, "Soak"),
		"a negative timeout":       withPolicy(resize.Policy{DeferredTimeout: -1}, "DeferredTimeout"),
		"another negative timeout": withPolicy(resize.Policy{StuckTimeout: -1}, "StuckTimeout"),
		"a negative grace":         withPolicy(resize.Policy{ConditionGrace: -1}, "ConditionGrace"),
	})
	_, err := resize.Assess(nil, template(small), template(small), resize.Policy{})
	requireFieldError(t, err, "pod")
}

func TestAssessTakesWhatTheServerTakes(t *testing.T) {
	immutable := func(from, to string) assessment {
		return assessment{from: template(from), to: template(to), recreate: resize.ReasonResourceImmutable}
	}
	noImage := func(t *corev1.PodTemplateSpec) { t.Spec.Containers[0].Image = "" }
	runAssessments(t, map[string]assessment{
		"more GPUs":                 immutable("example.com/gpu=/1", "example.com/gpu=/2000m"),
		"more huge pages":           immutable("cpu=1/ hugepages-2Mi=/2Mi", "cpu=1/ hugepages-2Mi=1Gi/1Gi"),
		"half of a native resource": immutable(small, small+" kubernetes.io/batteries=500m/"),
		"no image":                  {from: template(small, noImage), to: template(large, noImage), resized: large},
		"a GPU's limit from a LimitRange": {
			from: template("cpu=1/ example.com/gpu=1/"), to: template("cpu=2/ example.com/gpu=1/"), live: template("cpu=1/ example.com/gpu=1/1"), resized: "cpu=2/",
		},
		"huge pages beside a LimitRange's cpu": {from: template("hugepages-2Mi=/2Mi"), to: template("hugepages-2Mi=/2Mi"), live: template("cpu=1/ hugepages-2Mi=2Mi/2Mi")},
	})
}

func TestAssessMessages(t *testing.T) {
	password := func(value string) edit {
		return func(t *corev1.PodTemplateSpec) {
			t.Spec.Containers[0].Env = []corev1.EnvVar{{Name: "PASSWORD", Value: value}}
		}
	}
	from := template(small, second("cpu=1/"), password("old"))
	for want, to := range map[string]*corev1.PodTemplateSpec{
		"The template changes at spec.containers[0].env[0].value.":                 template(small, second("cpu=1/"), password("secret")),
		"The pod can be resized: cpu limit of container second from none to 2.":    template(small, second("cpu=1/2"), password("old")),
		"memory limit of container app from 128Mi to 256Mi, and 1 more.":           template(large, second("cpu=2/"), password("old")),
		"The cpu request of container second would be removed, which a resize can": template(small, second(""), password("old")),
	} {
		a, err := resize.Assess(running(from), from, to, resize.Policy{})
		require.NoError(t, err)
		assert.Contains(t, a.Message, want)
		assert.NotContains(t, a.Message, "secret")
	}
}

func BenchmarkAssess(b *testing.B) {
	for _, n := range []int{1, 10, 100, 1000} {
		from, to := template(small), template(large)
		for i := 1; i < n; i++ {
			c := corev1.Container{Name: fmt.Sprint("c", i), Resources: resources(small)}
			from.Spec.Containers, to.Spec.Containers = append(from.Spec.Containers, c), append(to.Spec.Containers, c)
		}
		pod := running(from)
		b.Run(fmt.Sprint(n, " containers"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if a, err := resize.Assess(pod, from, to, resize.Policy{}); a.Verdict != resize.InPlace {
					b.Fatal(a.Message, err)
				}
			}
		})
	}
}

func TestAssessKeepsItsMessageShort(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	for name, to := range map[string]*corev1.PodTemplateSpec{
		"a label's key":       template(small, label(long, "")),
		"an annotation's key": template(small, annotation(long, "")),
		"a key in the spec":   template(small, func(t *corev1.PodTemplateSpec) { t.Spec.NodeSelector = map[string]string{long: "x"} }),
	} {
		t.Run(name, func(t *testing.T) {
			a, err := resize.Assess(running(template(small)), template(small), to, resize.Policy{})
			require.NoError(t, err)
			assert.LessOrEqual(t, len(a.Message), 1024)
		})
	}
}
