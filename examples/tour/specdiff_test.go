package main

import "fmt"

func Example_specdiff() {
	if err := tourSpecdiff(); err != nil {
		fmt.Println(err)
	}
	// Output:
	// The server has filled in defaults, and a webhook has injected a proxy:
	//   DeepDerivative: false
	//   Matches: true
	// A new image, and no more exporter:
	//   spec.template.spec.containers[name=db].image: "db:1" -> "db:2"
	//   spec.template.spec.containers[name=exporter]: remove {"image":"exporter:1","name":"exporter"}
	// What is written:
	//   proxy mesh:1
	//   db db:2
}
