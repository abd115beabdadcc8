package main

import "fmt"

func Example_children() {
	if err := tourChildren(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// A new owner:
	//   Create Secret web
	//   Create Service web
	//   Ready is True: all children are ready
	// The same again, with a newly generated password:
	//   Ready is True: all children are ready
	// The Service is switched off:
	//   Delete Service web
	//   Ready is True: all children are ready
}
