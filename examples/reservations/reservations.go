// Package reservations holds recipes for the kubelet settings that EKS, GKE and AKS publish.
//
// Vendors change these formulas, so they are not part of the library's API. Copy the one that you need, and
// let [capacity.Calculator.CheckDrift] tell you when it has gone stale.
package reservations

import (
	"math"
	"strconv"
)

// A bracket reserves a share of the part of an amount that lies between the bracket before it and upTo.
type bracket struct {
	upTo        int64
	basisPoints int64 // hundredths of a percent
}

const beyond = math.MaxInt64

// progressive sums the brackets as an income tax does, and rounds down.
func progressive(amount int64, brackets []bracket) int64 {
	var sum, from int64
	for _, b := range brackets {
		to := min(amount, b.upTo)
		sum += (to - from) * b.basisPoints
		from = to
	}
	return sum / 10_000
}

// cpuBrackets, in millicores, are the same on EKS and GKE.
var cpuBrackets = []bracket{{1000, 600}, {2000, 100}, {4000, 50}, {beyond, 25}}

// memoryBrackets, in MiB, are the same on GKE and older AKS but for how many MiB they take a gigabyte to be.
func memoryBrackets(gigabyte int64) []bracket {
	return []bracket{{4 * gigabyte, 2500}, {8 * gigabyte, 2000}, {16 * gigabyte, 1000}, {128 * gigabyte, 600}, {beyond, 200}}
}

func millicores(n int64) string { return strconv.FormatInt(n, 10) + "m" }
func mebibytes(n int64) string  { return strconv.FormatInt(n, 10) + "Mi" }

// thresholds are the same on all three platforms but for memory.
func thresholds(memory string) map[string]string {
	return map[string]string{"memory.available": memory, "nodefs.available": "10%", "nodefs.inodesFree": "5%"}
}
