package capacity

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// rules are a Kubelet with its strings parsed. They never change once compiled.
type rules struct {
	cpu, memory, disk    holdback
	reservedCPUs         cpuList
	maxPods, podsPerCore int64
	reportsDisk          bool
}

// holdback is what the kubelet keeps from pods of one resource.
type holdback struct {
	kube, system resource.Quantity
	eviction     threshold
}

// threshold is an amount, or a share of capacity. The zero value is no threshold.
type threshold struct {
	amount resource.Quantity
	// The kubelet keeps the share in 32 bits, and the rounding shows: 10% of 100Gi is 160 bytes over 10Gi.
	share float32
}

func (t threshold) of(capacity resource.Quantity) resource.Quantity {
	if t.share == 0 {
		return t.amount
	}
	return bytesOf(int64(float64(capacity.Value()) * float64(t.share)))
}

// holdbackOf returns nil for a resource that the kubelet leaves whole.
func (r *rules) holdbackOf(name corev1.ResourceName) *holdback {
	switch name {
	case cpu:
		return &r.cpu
	case memory:
		return &r.memory
	case disk:
		return &r.disk
	}
	return nil
}

// rulesOf compiles k, or says what is first wrong with it.
func rulesOf(k *Kubelet) (*rules, error) {
	r, errs := compile(k, nil)
	if len(errs) > 0 {
		return nil, refuse(errs[0])
	}
	return r, nil
}

func compile(k *Kubelet, path *field.Path) (*rules, field.ErrorList) {
	r := &rules{
		maxPods:     int64(k.MaxPods),
		podsPerCore: int64(k.PodsPerCore),
		reportsDisk: ptr.Deref(k.LocalStorageCapacityIsolation, true),
	}

	kube, kubeErrs := parseReserved(k.KubeReserved, k.ReservedSystemCPUs != "", path.Child("kubeReserved"))
	system, systemErrs := parseReserved(k.SystemReserved, k.ReservedSystemCPUs != "", path.Child("systemReserved"))
	eviction, evictionErrs := parseThresholds(k.thresholds(), path.Child("evictionHard"))
	errs := slices.Concat(kubeErrs, systemErrs, evictionErrs)
	for _, name := range reservable {
		if h := r.holdbackOf(name); h != nil {
			*h = holdback{kube: kube[name], system: system[name], eviction: eviction[name]}
		}
	}

	if k.ReservedSystemCPUs != "" {
		var err error
		if r.reservedCPUs, err = parseCPUList(k.ReservedSystemCPUs); err != nil {
			errs = append(errs, field.Invalid(path.Child("reservedSystemCPUs"), excerpt.Of(k.ReservedSystemCPUs), err.Error()))
		}
		r.cpu.system = countOf(r.reservedCPUs.count)
	}
	if k.MaxPods < 0 {
		errs = append(errs, field.Invalid(path.Child("maxPods"), k.MaxPods, errNegative.Error()))
	}
	if k.PodsPerCore < 0 {
		errs = append(errs, field.Invalid(path.Child("podsPerCore"), k.PodsPerCore, errNegative.Error()))
	}
	return r, errs
}

func parseReserved(reserved map[string]string, cpuReplaced bool, path *field.Path) (corev1.ResourceList, field.ErrorList) {
	var errs field.ErrorList
	list := corev1.ResourceList{}
	for _, key := range slices.Sorted(maps.Keys(reserved)) {
		name := corev1.ResourceName(key)
		if !slices.Contains(reservable, name) {
			errs = append(errs, field.NotSupported(path.Key(excerpt.Of(key)), excerpt.Of(key), reservable))
			continue
		}
		if name == cpu && cpuReplaced {
			continue // The kubelet overwrites it before it reads it.
		}
		q, err := parseAmount(name, reserved[key])
		if err != nil {
			errs = append(errs, field.Invalid(path.Key(key), excerpt.Of(reserved[key]), err.Error()))
			continue
		}
		list[name] = q
	}
	return list, errs
}

func parseThresholds(thresholds map[string]string, path *field.Path) (map[corev1.ResourceName]threshold, field.ErrorList) {
	var errs field.ErrorList
	byResource := map[corev1.ResourceName]threshold{}
	for _, signal := range slices.Sorted(maps.Keys(thresholds)) {
		name, known := signals[signal]
		if !known {
			errs = append(errs, field.NotSupported(path.Key(excerpt.Of(signal)), excerpt.Of(signal), slices.Sorted(maps.Keys(signals))))
			continue
		}
		t, err := parseThreshold(name, thresholds[signal])
		if err != nil {
			errs = append(errs, field.Invalid(path.Key(signal), excerpt.Of(thresholds[signal]), err.Error()))
		}
		byResource[name] = t
	}
	return byResource, errs
}

func parseThreshold(name corev1.ResourceName, text string) (threshold, error) {
	switch {
	case text == "0%", text == "100%":
		// Only this spelling of 100% turns a threshold off.
		return threshold{}, nil
	case strings.HasSuffix(text, "%"):
		percent, err := strconv.ParseFloat(strings.TrimRight(text, "%"), 32)
		share := float32(percent) / 100
		if err != nil || !(0 <= share && share <= 1) {
			return threshold{}, errors.New("must be a percentage from 0% to 100%")
		}
		return threshold{share: share}, nil
	}
	amount, err := parseAmount(name, text)
	if err == nil && amount.IsZero() {
		err = errors.New(`must be above zero; "0%" turns a threshold off`)
	}
	return threshold{amount: amount}, err
}
