package main

import "fmt"

func Example_resize() {
	if err := tourResize(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// Three new templates for a running pod:
	//   Recreate: The template's annotation "config-checksum" changes.
	//   Recreate: The memory limit of container db would be removed, which a resize cannot do.
	//   InPlace: The pod can be resized: memory limit of container db from 2Gi to 4Gi.
	// The last one, step by step:
	//   Mark (ResourcesOnly)
	//   Resize (ResourcesOnly)
	//   Wait (InProgress)
	//   StampDone (Done)
	//   Wait (Soaking)
	//   Finish (Done)
	//   Nothing (UpToDate)
}
