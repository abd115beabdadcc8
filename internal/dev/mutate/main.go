// Command mutate switches off each guard of some packages in turn, runs the short tests in which that guard holds, and
// lists the guards whose loss no test notices. A guard is the condition of an if, or of a case in a switch without a
// value. Checks of the form err != nil only pass an error on, and are left alone.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"strings"
	"time"
)

var (
	by     = flag.String("by", "", "run the tests of these folders, separated by commas, for packages that are tested through others")
	names  = flag.String("run", ".", "run only the test functions that match this regular expression")
	only   = flag.String("only", "", "try only the guards whose place and text match this regular expression")
	within = flag.Duration("within", time.Hour, "give a guard only the quickest tests that fit into this time")
)

func main() {
	flag.Parse()
	testDirs := flag.Args()
	if *by != "" {
		testDirs = strings.Split(*by, ",")
	}
	if err := mutate(flag.Args(), testDirs); err != nil {
		log.Fatal(err)
	}
}

func mutate(dirs, testDirs []string) (err error) {
	chosen, err := regexp.Compile(*only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	overlay, guards, err := instrument(dirs, scratch)
	if err != nil {
		return err
	}
	var tests []test
	for _, dir := range testDirs {
		found, err := survey(dir, overlay, scratch)
		if err != nil {
			return fmt.Errorf("the tests of %s: %w", dir, err)
		}
		tests = append(tests, found...)
	}
	tried, caught := 0, 0
	for id, guard := range guards {
		if !chosen.MatchString(guard) {
			continue
		}
		all := reaching(tests, id)
		chosenTests := quickest(all, *within)
		switch tried++; {
		case len(all) == 0:
			fmt.Println("never holds:", guard)
		case survives(chosenTests, id):
			fmt.Printf("survived %d of %d tests: %s\n", len(chosenTests), len(all), guard)
		default:
			caught++
		}
	}
	fmt.Printf("%d of %d guards caught\n", caught, tried)
	return nil
}
