package capacity

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxInput is some hundred times the size of a real kubelet's configuration.
const maxInput = 1 << 20

// ParseKubelet returns the Kubelet that results from a kubelet's own sources, each of which may be nil:
//
//   - config is the --config file, in YAML or JSON, or the JSON that the kubelet serves at /configz. The
//     default eviction thresholds come with a file: without one there are none. Only nil is no file; an
//     empty one is an error.
//   - dropIns are the *.conf files of --config-dir, in the order of their names. Each is a merge patch, so
//     maps merge by key, also with the default thresholds, and null deletes. The directory may be empty,
//     so nothing notices if the flags name one and you leave its files out.
//   - flags is the command line. A flag replaces a whole map, and repeating it adds to that. An element
//     may hold one argument or several, as in "--max-pods 30 --v=2". Comments are skipped, and variables
//     are not expanded.
//
// Unrelated keys and flags are skipped. A related one that does not parse is an error that wraps a
// [*field.Error], as is a result that fails [Kubelet.Validate], or more than 1 MiB of input in all.
// So is a --config flag without its file, a flag with a typographic dash, --max-pods=0, with which a kubelet takes no
// pods, and a key in the wrong case, which the kubelet skips in the config and heeds in a drop-in.
//
// It reads CRLF, a BOM, UTF-16, quoted flags and the invisible characters of a web page. As in the kubelet, only a file's
// first KubeletConfiguration counts, /configz gets no further defaults, an empty drop-in is skipped,
// mergeDefaultEvictionSettings has no effect in a drop-in, and --experimental-allocatable-ignore-eviction leaves no thresholds.
//
// It is more lenient than the kubelet in three ways: quantities may be unquoted numbers, a file that has a
// related key may leave out apiVersion and kind, and documents of other kinds may come first, as kubeadm's do.
func ParseKubelet(config []byte, dropIns [][]byte, flags []string) (*Kubelet, error) {
	if err := checkInputSize(config, dropIns, flags); err != nil {
		return nil, refuse(err)
	}
	if config != nil && len(config) == 0 {
		// A kubelet does not start on an empty file, so this is a download that failed.
		return nil, refuse(field.Required(field.NewPath("config"), "the file is empty; pass nil for a kubelet that has none"))
	}
	var d draft
	if err := d.readConfig(config); err != nil {
		return nil, refuse(err)
	}
	for i, dropIn := range dropIns {
		if err := d.readDropIn(dropIn, field.NewPath("dropIns").Index(i)); err != nil {
			return nil, refuse(err)
		}
	}
	if err := d.readFlags(flags, len(config) > 0); err != nil {
		return nil, refuse(err)
	}
	if _, err := rulesOf(&d.Kubelet); err != nil {
		return nil, err
	}
	if d.ReservedSystemCPUs != "" && d.kubeReservedCgroup+d.systemReservedCgroup != "" {
		return nil, refuse(field.Forbidden(field.NewPath("reservedSystemCPUs"),
			"cannot be combined with kubeReservedCgroup or systemReservedCgroup"))
	}
	if d.ignoreEviction {
		d.setThresholds(nil)
	}
	return &d.Kubelet, nil
}

func checkInputSize(config []byte, dropIns [][]byte, flags []string) *field.Error {
	size := len(config) + len(dropIns) + len(flags)
	for _, dropIn := range dropIns {
		size += len(dropIn)
	}
	for _, flag := range flags {
		size += len(flag)
	}
	if size > maxInput {
		return field.Invalid(field.NewPath("config"), field.OmitValueType{},
			fmt.Sprintf("with drop-ins and flags it has %d bytes, and the limit is %d", size, maxInput))
	}
	return nil
}

// draft is a Kubelet in the making, with the settings that matter only until it is complete.
type draft struct {
	Kubelet
	kubeReservedCgroup, systemReservedCgroup string
	ignoreEviction                           bool
}

// setting is one thing that the kubelet reads, under its key in a file and its name as a flag.
type setting struct {
	key, flag string
	value     value
}

const (
	keyEvictionHard = "evictionHard"
	keyMergeDefault = "mergeDefaultEvictionSettings"
	flagEviction    = "eviction-hard"
	flagMaxPods     = "max-pods"
)

func (d *draft) settings() []setting {
	return []setting{
		{"kubeReserved", "kube-reserved", &mapValue{to: &d.KubeReserved, separator: "="}},
		{"systemReserved", "system-reserved", &mapValue{to: &d.SystemReserved, separator: "="}},
		{keyEvictionHard, flagEviction, &mapValue{to: &d.EvictionHard, separator: "<"}},
		{keyMergeDefault, "", boolValue(func(on *bool) { d.MergeDefaultEvictionSettings = on != nil && *on })},
		{"reservedSystemCPUs", "reserved-cpus", stringValue{&d.ReservedSystemCPUs}},
		{"maxPods", flagMaxPods, intValue{&d.MaxPods}},
		{"podsPerCore", "pods-per-core", intValue{&d.PodsPerCore}},
		{"localStorageCapacityIsolation", "local-storage-capacity-isolation", boolValue(func(on *bool) { d.LocalStorageCapacityIsolation = on })},
		{"kubeReservedCgroup", "kube-reserved-cgroup", stringValue{&d.kubeReservedCgroup}},
		{"systemReservedCgroup", "system-reserved-cgroup", stringValue{&d.systemReservedCgroup}},
		{"", "experimental-allocatable-ignore-eviction", boolValue(func(on *bool) { d.ignoreEviction = *on })},
	}
}
