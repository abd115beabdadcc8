// Package shareddata opens, for tests, the public data sets that are not part of this repository.
package shareddata

import (
	"os"
	"path/filepath"
	"testing"
)

// Read returns a file of the folder that RECONCILEKIT_DATA names, and skips the test where that is unset.
func Read(tb testing.TB, name string) []byte {
	tb.Helper()
	dir := os.Getenv("RECONCILEKIT_DATA")
	if dir == "" {
		tb.Skipf("RECONCILEKIT_DATA does not name a folder with %s", name)
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		tb.Fatal(err)
	}
	return data
}
