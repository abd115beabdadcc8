package main

import "fmt"

func Example_children() {
	if err := tourChildren(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// A new owner:
	//   Create Secret web (Created)
	//   Create Service web (Created)
	//   Ready is True: all children are ready
	// The same again, with a newly generated password:
	//   Ready is True: all children are ready
	// The Service is switched off:
	//   Delete Service web (Pruned)
	//   Ready is True: all children are ready
}
