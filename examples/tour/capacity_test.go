package main

import "fmt"

func Example_capacity() {
	if err := tourCapacity(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// Before any node exists:
	//   tiny (1Gi) is skipped: its kubelet would not start
	//   medium (8Gi) holds 6102Mi (Estimated)
	// A node registers:
	//   Learned: Node worker-1 reports 7745.7Mi of memory, which changes predictions for medium.
	//   medium (8Gi) holds 6321Mi (Measured)
	// With 1Gi declared as reserved:
	//   Exact: Node worker-1 holds what was predicted.
	// With 1023Mi declared as reserved:
	//   Overstated: On node worker-1, memory was predicted 1Mi too high, due to the declared kubelet.
}
