package resize

import (
	"math/big"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// This file is about what the processes in a pod notice of an update.

// EnvVar names an environment variable of a container.
type EnvVar struct {
	Container, Name string
}

// given returns what a container gets: where it has no limit, the pod's holds.
func given(all sizes, container string) size {
	s := size{Requests: all[container].Requests, Limits: stored(all[container].Limits)}
	for name, limit := range all[podLevel].Limits {
		if own := s.Limits[name]; own.IsZero() {
			s.Limits[name] = limit
		}
	}
	return s
}

func changes(container string, name corev1.ResourceName, last, next sizes) bool {
	a, b := given(last, container), given(next, container)
	return !sameAmount(a.Requests, b.Requests, name) || !sameAmount(a.Limits, b.Limits, name)
}

func restarts(c *corev1.Container, last, next sizes) bool {
	return slices.ContainsFunc(resizable, func(name corev1.ResourceName) bool {
		return restartsFor(c, name) && changes(c.Name, name, last, next)
	})
}

// restarting lists the containers that the kubelet restarts for the resize.
func (u *update) restarting() []string {
	var names []string
	for c, role := range containers(&u.pod.Spec) {
		if role != initOnly && restarts(c, u.live, u.target) {
			names = append(names, c.Name)
		}
	}
	return names
}

// survived returns the resources that c may have started with and would not be restarted from. Nothing
// records them: they are the live ones, or the old template's if the pod has been resized since.
func (u *update) survived(c *corev1.Container) []sizes {
	return slices.DeleteFunc([]sizes{u.live, u.templated}, func(start sizes) bool {
		return restarts(c, start, u.target)
	})
}

// unseenChange finds a resource that the policy says a process reads only when it starts.
func (u *update) unseenChange() *finding {
	for c, role := range containers(&u.pod.Spec) {
		for _, name := range u.policy.NeedRestart {
			changed := func(start sizes) bool { return changes(c.Name, name, start, u.target) }
			if role != initOnly && slices.ContainsFunc(u.survived(c), changed) {
				return found(ReasonRestartNeeded, "Container %s would not notice its new %s without a restart.", c.Name, name)
			}
		}
	}
	return nil
}

// staleEnv lists the variables that would have another value in a new pod. Files of the downward API are
// rewritten by the kubelet, and so never stale.
func (u *update) staleEnv() []EnvVar {
	var stale []EnvVar
	for c, role := range containers(&u.pod.Spec) {
		if role == initOnly {
			continue
		}
		starts := u.survived(c)
		for _, env := range c.Env {
			if source := env.ValueFrom; source != nil &&
				(u.resourceGoesStale(c.Name, source.ResourceFieldRef, starts) || u.fieldGoesStale(source.FieldRef)) {
				stale = append(stale, EnvVar{c.Name, env.Name})
			}
		}
	}
	return stale
}

func (u *update) resourceGoesStale(container string, ref *corev1.ResourceFieldSelector, starts []sizes) bool {
	if ref == nil {
		return false
	}
	if ref.ContainerName != "" {
		container = ref.ContainerName
	}
	next := envValue(ref, given(u.target, container))
	return slices.ContainsFunc(starts, func(start sizes) bool { return envValue(ref, given(start, container)) != next })
}

// envValue returns what the kubelet puts in a variable: the amount in divisors, rounded up. For a missing
// limit it gives the node's allocatable, which 0 stands for here.
func envValue(ref *corev1.ResourceFieldSelector, s size) string {
	sideField, name, _ := strings.Cut(ref.Resource, ".")
	list := s.Requests
	if sideField == "limits" {
		list = s.Limits
	}
	amount := exact(applied(corev1.ResourceName(name), list[corev1.ResourceName(name)]))
	if divisor := ref.Divisor; divisor.Sign() > 0 && divisor.AsApproximateFloat64() <= maxAmount {
		amount.Quo(amount, exact(divisor))
	}
	whole, rest := new(big.Int).QuoRem(amount.Num(), amount.Denom(), new(big.Int))
	return whole.Add(whole, big.NewInt(int64(rest.Sign()))).String()
}

func exact(q resource.Quantity) *big.Rat {
	amount, _ := new(big.Rat).SetString(q.AsDec().String())
	return amount
}

// fieldGoesStale ignores restarts, since labels and annotations are patched after them.
func (u *update) fieldGoesStale(ref *corev1.ObjectFieldSelector) bool {
	if ref == nil {
		return false
	}
	path, key, _ := strings.Cut(strings.TrimSuffix(ref.FieldPath, "']"), "['")
	switch path {
	case "metadata.labels":
		_, edited := u.edits.labels[key]
		return edited || key == u.policy.revisionLabel() && u.templatesDiffer
	case "metadata.annotations":
		_, edited := u.edits.annotations[key]
		return edited
	}
	return false
}
