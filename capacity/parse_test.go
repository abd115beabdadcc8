package capacity_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/require"
	"k8s.io/utils/ptr"

	"github.com/reconcilekit/reconcilekit/capacity"
)

// parse takes an empty config for no file.
func parse(config string, dropIns, flags []string) (*capacity.Kubelet, error) {
	var files [][]byte
	for _, dropIn := range dropIns {
		files = append(files, []byte(dropIn))
	}
	if config == "" {
		return capacity.ParseKubelet(nil, files, flags)
	}
	return capacity.ParseKubelet([]byte(config), files, flags)
}

// ordinary is what each spelling in the next two tests means.
var ordinary = &capacity.Kubelet{
	KubeReserved: pairs{"cpu": "0.5", "memory": "1073741824"},
	EvictionHard: pairs{"memory.available": "5%"},
	MaxPods:      30,
}

const (
	ordinaryBody = "kubeReserved:\n  cpu: \"0.5\"\n  memory: \"1073741824\"\nevictionHard:\n  memory.available: \"5%\"\nmaxPods: 30\n"
	ordinaryJSON = `{"kubeReserved":{"cpu":"0.5","memory":"1073741824"},"evictionHard":{"memory.available":"5%"},"maxPods":30}`
)

func nestedAliases() string {
	text := "a0: &a0 x\n"
	for i := range 10 {
		text += fmt.Sprintf("a%[1]d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 10))
	}
	return text
}

func fileSpellings() map[string]string {
	file := header + ordinaryBody
	var wide []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + file)) {
		wide = binary.LittleEndian.AppendUint16(wide, unit)
	}
	return map[string]string{
		"plain":                   file,
		"CRLF":                    strings.ReplaceAll(file, "\n", "\r\n"),
		"a BOM":                   "\uFEFF" + file,
		"UTF-16, from PowerShell": string(wide),
		"comments":                "# größe\n---\n" + strings.ReplaceAll(file, "\n", " # why\n"),
		"unquoted numbers":        strings.ReplaceAll(file, `"`, ""),
		"no header":               ordinaryBody,
		"unrelated keys":          file + "authentication: {webhook: {enabled: true}}\nclusterDNS: [192.0.2.10]\n7: seven\n\"\": x\n",
		"soft thresholds":         file + "evictionSoft: {memory.available: 1Gi}\nevictionSoftGracePeriod: {memory.available: 1m}\n",
		"anchors":                 "x: &cpu {cpu: '0.5'}\n" + strings.Replace(file, `cpu: "0.5"`, "<<: *cpu", 1),
		"keys without a value":    file + "systemReserved:\nreservedSystemCPUs:\npodsPerCore:\nmergeDefaultEvictionSettings:\n",
		"JSON":                    ordinaryJSON,
		"JSON with a BOM, tabs and escapes": "\uFEFF\t" +
			strings.Replace(ordinaryJSON, "{", "{\r\n\t\"x\":\t\"\\/\\ud83d\\ude00\",", 1),
		"JSON with unquoted numbers": strings.Replace(ordinaryJSON, `"1073741824"`, "1073741824", 1),
		"configz":                    `{"kubeletconfig":` + ordinaryJSON + "}",
		"unrelated aliases that would expand to gigabytes": file + nestedAliases(),
	}
}

func TestParseKubeletReadsFilesAsPeopleWriteThem(t *testing.T) {
	for name, file := range fileSpellings() {
		t.Run(name, func(t *testing.T) {
			got, err := parse(file, nil, nil)
			require.NoError(t, err)
			require.Equal(t, ordinary, got)
			if name != "configz" {
				got, err = parse("", []string{file}, nil)
				require.NoError(t, err)
				require.Equal(t, ordinary, got, "as a drop-in")
			}
		})
	}
}

func TestParseKubeletReadsFlagsAsPeopleWriteThem(t *testing.T) {
	const reserved, eviction = "cpu=0.5,memory=1073741824", "memory.available<5%"
	plain := []string{"--kube-reserved=" + reserved, "--eviction-hard=" + eviction, "--max-pods=30"}
	for name, flags := range map[string][]string{
		"plain":                    plain,
		"values apart":             {"--kube-reserved", reserved, "--eviction-hard", eviction, "--max-pods", "30"},
		"values after a space":     {"--kube-reserved " + reserved, "--eviction-hard  " + eviction, "--max-pods\t30"},
		"one line":                 {"/usr/bin/kubelet --v=2 " + strings.Join(plain, " ") + "\n"},
		"a unit file's lines":      {"kubelet \\\r\n  " + strings.Join(plain, " \\\r\n  ")},
		"those lines, one by one":  {plain[0] + ` \`, "  " + plain[1] + " \\\r", plain[2], ""},
		"quotes":                   {`--kube-reserved="` + reserved + `" '--eviction-hard=` + eviction + `' --max-pods '30'`},
		"a flag commented out":     {plain[0], plain[1], plain[2], "--v=2\n# --max-pods=300\n"},
		"comments in a unit file":  {plain[0] + " \\\r\n #--max-pods=1 \\\r\n" + plain[1] + " \\\n" + plain[2] + " \\\n ; --max-pods=300"},
		"comments after flags":     {plain[0] + " # it's small\n" + plain[1] + "\t# isn't it", plain[2] + " # --max-pods=300"},
		"a comment is no value":    {"# --max-pods=300", plain[0], "--eviction-hard", "# why", eviction, plain[2]},
		"a # that is no comment":   {`--x=a#b --y="a #b" ` + strings.Join(plain, " ")},
		"underscores":              {"--kube_reserved=" + reserved, plain[1], "--max_pods=30"},
		"spaces and empty items":   {"--kube-reserved=cpu = 0.5, ,memory=1073741824,", plain[1], plain[2]},
		"repeats":                  {"--kube-reserved=cpu=9,memory=1073741824", "--kube-reserved=cpu=0.5", plain[1], "--max-pods=1", plain[2]},
		"unrelated flags":          {"--node-labels", "max-pods=1", "-v", "2", "--rotate-certificates", plain[0], plain[1], "--max-pods-x=1", plain[2], "--x"},
		"a short flag in a line":   {plain[0] + " -v=2 " + plain[1] + " -v 2 " + plain[2]},
		"a short flag is no value": {"--rotate-certificates", "-v", "2", plain[0], plain[1], plain[2]},
		"a negative value":         {"--oom-score-adj -999 " + strings.Join(plain, " ")},
		"hints where to wrap":      {"--kube-\u200breserved=" + reserved + " --evic\u00adtion-hard=" + eviction + " -\u2060-max\u2060-pods=30"},
		"a first flag like a path": {"--root-dir=/var/lib/kubelet", plain[0], plain[1], plain[2]},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := parse("", nil, flags)
			require.NoError(t, err)
			require.Equal(t, ordinary, got)
		})
	}
}

func TestParseKubeletPrecedence(t *testing.T) {
	type kubelet = capacity.Kubelet
	for _, tc := range []struct {
		name, config   string
		dropIns, flags []string
		want           kubelet
	}{
		{name: "no file means no thresholds", flags: []string{"--v=2"}, want: kubelet{EvictionHard: pairs{}}},
		{name: "a bare file leaves them to the defaults", config: header},
		{name: "configz without thresholds has none", config: `{"kubeletconfig":{"maxPods":9}}`, want: kubelet{MaxPods: 9, EvictionHard: pairs{}}},
		{name: "configz is not merged a second time",
			config: `{"kubeletconfig":{"mergeDefaultEvictionSettings":true,"evictionHard":{"pid.available":"1"}}}`,
			want:   kubelet{EvictionHard: pairs{"pid.available": "1"}}},
		{name: "later drop-ins win, by key", config: "kubeReserved: {cpu: 1, pid: 1}",
			dropIns: []string{"kubeReserved: {cpu: 2, memory: 2}", "", "kubeReserved: {cpu: 3}"},
			want:    kubelet{KubeReserved: pairs{"cpu": "3", "memory": "2", "pid": "1"}}},
		{name: "a drop-in deletes merged defaults", config: "mergeDefaultEvictionSettings: true\nevictionHard: {memory.available: 1Mi}",
			dropIns: []string{"evictionHard: {nodefs.available: null, nodefs.inodesFree: null, imagefs.inodesFree: null}"},
			want:    kubelet{EvictionHard: pairs{"memory.available": "1Mi", "imagefs.available": "15%"}}},
		{name: "a drop-in unsets values", config: "maxPods: 5\nreservedSystemCPUs: 0\nlocalStorageCapacityIsolation: false\nkubeReserved: {pid: 1}",
			dropIns: []string{"maxPods:\nreservedSystemCPUs:\nlocalStorageCapacityIsolation:\nkubeReserved:"}},
		{name: "a bad value that is overridden does no harm", config: "kubeReserved: {cpu: lots}",
			flags: []string{"--kube-reserved=cpu=1"}, want: kubelet{KubeReserved: pairs{"cpu": "1"}}},
		{name: "flags come after drop-ins", config: header, dropIns: []string{"podsPerCore: 1\nsystemReserved: {pid: 1}\nlocalStorageCapacityIsolation: false"},
			flags: []string{"--config", "/k.yaml", "--local-storage-capacity-isolation", "--pods-per-core=2", "--reserved-cpus", "0", "--system-reserved=cpu=1"},
			want:  kubelet{PodsPerCore: 2, ReservedSystemCPUs: "0", SystemReserved: pairs{"cpu": "1"}, LocalStorageCapacityIsolation: ptr.To(true)}},
		{name: "a switch can be off", config: header, flags: []string{"--experimental-allocatable-ignore-eviction=false"}},
		{name: "an empty argument is a value", config: header, flags: []string{"--eviction-hard", ""}, want: kubelet{EvictionHard: pairs{}}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := parse(tc.config, tc.dropIns, tc.flags)
			require.NoError(t, err)
			require.Equal(t, tc.want, *got)
		})
	}
}

func TestParseKubeletRefuses(t *testing.T) {
	half := strings.Repeat("#", mi/2)
	for _, tc := range []struct {
		name, config   string
		dropIns, flags []string
		field          string
	}{
		{name: "broken YAML", config: "a: [", field: "config"},
		{name: "a path in place of the file", config: "/etc/kubelet.yaml", field: "config"},
		{name: "a long value aliased many times", field: "config",
			config: header + "x: &x " + strings.Repeat("1", 200_000) + "\n" + strings.Repeat("*x : 1\n", 20_000)},
		{name: "pods in quotes", config: `maxPods: "30"`, field: "config.maxPods"},
		{name: "no pods, which a Kubelet cannot say", flags: []string{"--max-pods=0"}, field: "flags[--max-pods]"},
		{name: "only a comment", config: "# nothing", field: "config"},
		{name: "endless nesting", config: strings.Repeat("[", 100_000), field: "config"},
		{name: "another kind", config: "kind: ConfigMap", field: "config.kind"},
		{name: "another version", config: "apiVersion: v1\nmaxPods: 1", field: "config.apiVersion"},
		{name: "some other file", config: "kubelet-arg: [max-pods=9]", field: "config.kind"},
		{name: "empty configz", config: `{"kubeletconfig":null}`, field: "config.kubeletconfig"},
		{name: "flag syntax in a file", config: "kubeReserved: cpu=1", field: "config.kubeReserved"},
		{name: "a nested value", config: "evictionHard: {memory: {available: 1Mi}}", field: "config.evictionHard"},
		{name: "a key without its value", config: "kubeReserved:\n  cpu:\n", field: "config.kubeReserved[cpu]"},
		{name: "a key in the wrong case", config: header + "reservedSystemCpus: 0", field: "config.reservedSystemCpus"},
		{name: "a fraction of a pod", config: "maxPods: 1.5", field: "config.maxPods"},
		{name: "pods beyond 32 bits", config: "maxPods: 4294967297", field: "config.maxPods"},
		{name: "pods in words", config: "maxPods: many", field: "config.maxPods"},
		{name: "a list for a string", config: "reservedSystemCPUs: [0, 1]", field: "config.reservedSystemCPUs"},
		{name: "a number for a switch", config: "mergeDefaultEvictionSettings: 2", field: "config.mergeDefaultEvictionSettings"},
		{name: "a value that is no quantity", config: "kubeReserved: {memory: 1GB}", field: "kubeReserved[memory]"},
		{name: "a broken drop-in", dropIns: []string{header, "a: ["}, field: "dropIns[1]"},
		{name: "a bad value in a drop-in", dropIns: []string{"maxPods: x"}, field: "dropIns[0].maxPods"},
		{name: "a threshold with =", flags: []string{"--eviction-hard=memory.available=1Mi"}, field: "flags[--eviction-hard]"},
		{name: "a flag without its value", flags: []string{"--kube-reserved", "--v=2"}, field: "flags[--kube-reserved]"},
		{name: "a flag without dashes", flags: []string{"kube-reserved=cpu=1"}, field: "flags"},
		{name: "a flag with one dash", flags: []string{"-max-pods=1"}, field: "flags"},
		{name: "one dash, within a line", flags: []string{"--v=2 -max-pods=1"}, field: "flags"},
		{name: "one dash, after a switch", flags: []string{"--rotate-certificates", "-max-pods=1"}, field: "flags"},
		{name: "a blog's dash, within a line", flags: []string{"--v=2 \u2013max-pods=1"}, field: "flags"},
		{name: "a blog's dash, after a switch", flags: []string{"--rotate-certificates", "\u2014max-pods=1"}, field: "flags"},
		{name: "a no-break hyphen in a name", flags: []string{"--max\u2011pods=1"}, field: "flags"},
		{name: "a variable that holds flags", flags: []string{`ARGS="--max-pods=1 --v=2"`}, field: "flags"},
		{name: "a switch takes no separate value", flags: []string{"--local-storage-capacity-isolation", "false"}, field: "flags"},
		{name: "a switch that is neither", flags: []string{"--local-storage-capacity-isolation=maybe"}, field: "flags[--local-storage-capacity-isolation]"},
		{name: "a flag's number in words", flags: []string{"--pods-per-core=ten"}, field: "flags[--pods-per-core]"},
		{name: "a file that is named but not given", flags: []string{"--config=/k.yaml"}, field: "config"},
		{name: "reserved CPUs with a cgroup", config: "reservedSystemCPUs: 0", flags: []string{"--system-reserved-cgroup=/s"}, field: "reservedSystemCPUs"},
		{name: "too much in all", config: header, dropIns: []string{header + half}, flags: []string{"--x=" + half}, field: "config"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			got, err := parse(tc.config, tc.dropIns, tc.flags)
			require.Nil(t, got)
			requireField(t, tc.field, err)
		})
	}
}

func TestParseKubeletRefusesAnEmptyFile(t *testing.T) {
	for name, tc := range map[string]struct {
		dropIns [][]byte
		flags   []string
	}{
		"alone":         {},
		"with flags":    {flags: []string{"--v=2"}},
		"with drop-ins": {dropIns: [][]byte{[]byte(header)}},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := capacity.ParseKubelet([]byte{}, tc.dropIns, tc.flags)
			requireField(t, "config", err)
			_, err = capacity.ParseKubelet(nil, tc.dropIns, tc.flags)
			require.NoError(t, err, "nil is no file")
		})
	}
}

func TestParseKubeletReadsUpToItsLimit(t *testing.T) {
	file := header + strings.Repeat("#", mi-len(header))
	_, err := parse(file, nil, nil)
	require.NoError(t, err)
	_, err = parse(file+"#", nil, nil)
	require.ErrorContains(t, err, "the limit is 1048576")
}

func FuzzParseKubelet(f *testing.F) {
	for _, file := range fileSpellings() {
		if len(file) < 1000 {
			f.Add(file, "evictionHard: {memory.available: null}", "--v 2")
		}
	}
	for _, r := range readings(f) {
		f.Add(r.Config, r.DropIn, strings.Join(r.Flags, "|"))
	}
	f.Fuzz(func(t *testing.T, config, dropIn, flags string) {
		k, err := parse(config, []string{dropIn}, strings.Split(flags, "|"))
		if err != nil {
			require.Nil(t, k)
			return
		}
		// What parsed is valid, means the same when read back, and never yields more than there is.
		require.Empty(t, k.Validate(nil))
		stored, err := json.Marshal(k)
		require.NoError(t, err)
		again, err := capacity.ParseKubelet(stored, nil, nil)
		require.NoError(t, err)
		reported := list("cpu=8 memory=32Gi disk=100Gi")
		allocatable, err := capacity.Allocatable(reported, k)
		if err != nil {
			require.ErrorIs(t, err, capacity.ErrOverReserved)
			return
		}
		allocatableAgain, err := capacity.Allocatable(reported, again)
		require.NoError(t, err)
		requireList(t, allocatable, allocatableAgain)
		for name, total := range reported {
			left := allocatable[name]
			require.True(t, left.Sign() >= 0 && left.Cmp(total) <= 0, name)
		}
	})
}

func TestParseKubeletNamesTheLine(t *testing.T) {
	_, err := parse(header+"kubeReserved: cpu=1", nil, nil)
	require.ErrorContains(t, err, "must be a map of strings (line 3: ")
}

func TestParseKubeletTakesAnySpace(t *testing.T) {
	for _, space := range []string{"\u00a0", "\u202f", "\u3000", "\u200b", "\ufeff", "\v"} {
		k, err := capacity.ParseKubelet(nil, nil, []string{strings.ReplaceAll(" --v=2 --max-pods 30 --kube-reserved=cpu=1 # --max-pods=9", " ", space)})
		require.NoError(t, err, "%q", space)
		require.Equal(t, &capacity.Kubelet{MaxPods: 30, KubeReserved: pairs{"cpu": "1"}, EvictionHard: pairs{}}, k, "%q", space)
	}
}

func TestParseKubeletFindsItsDocument(t *testing.T) {
	const ours, kubeadm = "kind: KubeletConfiguration\nmaxPods: 30\n", "kind: InitConfiguration\napiVersion: kubeadm.k8s.io/v1beta4\n"
	for name, documents := range map[string][]string{
		"after other kinds":          {kubeadm, "kind: KubeProxyConfiguration\n", ours},
		"after empty documents":      {"# cluster\n", "", kubeadm, "", ours},
		"the first of two":           {kubeadm, ours, "kind: KubeletConfiguration\nmaxPods: 9\n"},
		"no kind will do only first": {"maxPods: 30\n", kubeadm},
		"and not later":              {kubeadm, "maxPods: 9\n", ours},
		"what follows is not read":   {ours, "{{"},
	} {
		t.Run(name, func(t *testing.T) {
			k, err := capacity.ParseKubelet([]byte(strings.Join(documents, "---\n")), nil, nil)
			require.NoError(t, err)
			require.EqualValues(t, 30, k.MaxPods)
		})
	}
	_, err := capacity.ParseKubelet([]byte(kubeadm+"---\nkind: ClusterConfiguration\n"), nil, nil)
	requireField(t, "config.kind", err)
}
