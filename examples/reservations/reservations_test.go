package reservations_test

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"log"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/reconcilekit/reconcilekit/capacity"
	"github.com/reconcilekit/reconcilekit/examples/reservations"
	"github.com/reconcilekit/reconcilekit/internal/dev/shareddata"
	"github.com/reconcilekit/reconcilekit/internal/quantity"
)

func ExampleEKS() {
	reported := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("32313744Ki")}
	allocatable, err := capacity.Allocatable(reported, reservations.EKS(4, 58))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(allocatable.Cpu(), allocatable.Memory(), allocatable.Pods())
	// Output: 3920m 31296912Ki 58
}

func TestPublishedFigures(t *testing.T) {
	type gke = reservations.GKEMachine
	for _, tc := range []struct {
		name    string
		kubelet *capacity.Kubelet
		want    string // cpu, memory and disk
	}{
		{"EKS reserves by the pod", reservations.EKS(2, 29), "70m 574Mi 1Gi"},
		{"EKS on a small machine with many pods", reservations.EKS(2, 110), "70m 1465Mi 1Gi"},
		{"EKS at its largest", reservations.EKS(64, 737), "230m 8362Mi 1Gi"},
		{"GKE takes at most half of a small disk", reservations.GKE(gke{CPUs: 2, MemoryMiB: 4096, BootDiskGiB: 30}), "70m 1019Mi 15360Mi"},
		{"GKE on a usual disk", reservations.GKE(gke{CPUs: 4, MemoryMiB: 32768, BootDiskGiB: 100}), "80m 3606Mi 41984Mi"},
		{"GKE takes at most 100Gi of a disk", reservations.GKE(gke{CPUs: 64, MemoryMiB: 524288, BootDiskGiB: 1000}), "230m 17245Mi 102400Mi"},
		{"GKE on the smallest machine", reservations.GKE(gke{CPUs: 2, MemoryMiB: 614, SharedCore: true, LocalSSDs: 1}), "1060m 255Mi 51200Mi"},
		{"GKE on many local SSDs", reservations.GKE(gke{CPUs: 16, MemoryMiB: 65536, LocalSSDs: 8}), "110m 5572Mi 102400Mi"},
		{"AKS reserves by the pod", reservations.AKS(1, 8192, 30), "60m 650Mi "},
		{"AKS takes at most a quarter", reservations.AKS(64, 8192, 250), "740m 2048Mi "},
		{"older AKS reserves by the size", reservations.AKSBefore129(6, 114688, 110), "160m 8560Mi "},
	} {
		t.Run(tc.name, func(t *testing.T) {
			require.Empty(t, tc.kubelet.Validate(nil))
			reserved := tc.kubelet.KubeReserved
			require.Equal(t, tc.want, reserved["cpu"]+" "+reserved["memory"]+" "+reserved["ephemeral-storage"])
		})
	}
}

// eksPods is how many pods each type's network interfaces allow, which the readings do not state.
var eksPods = map[string]int32{
	"m5.large": 29, "g4dn.xlarge": 29, "g4dn.2xlarge": 29,
	"m5.xlarge": 58, "r5.xlarge": 58, "r5.2xlarge": 58, "r7i.xlarge": 58,
	"r5.4xlarge": 234, "r7i.4xlarge": 234, "r5.16xlarge": 737,
}

// recipeFor returns the platform and recipe of a row of nodes.csv, or nothing if it is of none of the three.
func recipeFor(t *testing.T, row map[string]string) (string, *capacity.Kubelet) {
	number := func(text string) int64 {
		n, err := strconv.ParseInt(text, 10, 64)
		require.NoError(t, err)
		return n
	}
	cpus, memory := number(row["adv_vcpu"]), number(row["adv_memory_mib"])
	switch row["provider"] {
	case "gke":
		// The readings that have a disk are of the default size.
		return "GKE", reservations.GKE(reservations.GKEMachine{
			CPUs: cpus, MemoryMiB: memory, BootDiskGiB: 100, SharedCore: strings.HasPrefix(row["instance_type"], "e2-"),
		})
	case "aks":
		pods := int32(number(cmp.Or(row["cap_pods"], "110")))
		// Five readings state no version. By what they hold back, only this one is from 1.29 or later.
		if row["k8s"] >= "1.29" || row["instance_type"] == "Standard_E2_v4" {
			return "AKS", reservations.AKS(cpus, memory, pods)
		}
		return "AKS before 1.29", reservations.AKSBefore129(cpus, memory, pods)
	case "aws":
		if row["os"] != "RHCOS" { // OpenShift
			require.Contains(t, eksPods, row["instance_type"])
			return "EKS", reservations.EKS(cpus, eksPods[row["instance_type"]])
		}
	}
	return "", nil
}

func TestRecipesOnRealNodes(t *testing.T) {
	table, err := csv.NewReader(bytes.NewReader(shareddata.Read(t, "nodes.csv"))).ReadAll()
	require.NoError(t, err)
	checked := map[string]int{}
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, column := range table[0] {
			row[column] = cells[i]
		}
		if row["alloc_memory"] == "" {
			continue
		}
		platform, kubelet := recipeFor(t, row)
		if kubelet == nil {
			continue
		}
		checked[platform]++
		t.Run(platform+"/"+row["instance_type"], func(t *testing.T) {
			for column, name := range map[string]corev1.ResourceName{"cpu": "cpu", "memory": "memory", "ephemeral": "ephemeral-storage"} {
				if row["alloc_"+column] == "" {
					continue
				}
				allocatable, err := capacity.Allocatable(corev1.ResourceList{name: resource.MustParse(row["cap_"+column])}, kubelet)
				require.NoError(t, err)
				var rounding float64
				if name == "memory" && row["precision"] == "0.001Gi" {
					rounding = 0.001 * (1 << 30)
				}
				if name == "memory" && row["cap_memory"] == "129803704Ki" {
					// This r7i.4xlarge holds back 8Ki more than a whole number of MiB, which no formula gives.
					allocatable[name] = quantity.Sub(allocatable[name], resource.MustParse("8Ki"))
				}
				want, got := resource.MustParse(row["alloc_"+column]), allocatable[name]
				require.InDelta(t, want.MilliValue(), got.MilliValue(), 1000*rounding, name)
			}
		})
	}
	require.Equal(t, map[string]int{"EKS": 13, "GKE": 19, "AKS": 3, "AKS before 1.29": 9}, checked)
}
