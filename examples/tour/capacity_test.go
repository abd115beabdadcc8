package main

import "fmt"

func Example_capacity() {
	if err := tourCapacity(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// Before any node exists:
	//   A machine of 8Gi holds 6102Mi (Estimated)
	// A node registers:
	//   Learned: Node worker-1 reports 7745.7Mi of memory, which changes predictions for medium.
	//   A machine of 8Gi holds 6321Mi (Measured)
}
