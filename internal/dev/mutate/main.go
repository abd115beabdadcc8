// Command mutate makes the condition of each if statement in a package false in turn, runs the package's short
// tests, and lists the guards whose loss no test notices. The package is compiled once, with a switch on every guard.
// Checks of the form err != nil only pass an error on, and are left alone.
package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"
)

const switchSource = `package %s

import "os"

var mutant = os.Getenv("MUTANT")

func unlessMutant(id string) bool { return id != mutant }
`

func main() {
	every := flag.Int("every", 1, "try only every nth guard")
	by := flag.String("by", "", "run the tests of this package, for one that is tested through another")
	flag.Parse()
	for _, dir := range flag.Args() {
		if err := mutate(dir, cmp.Or(*by, dir), max(*every, 1)); err != nil {
			log.Fatal(err)
		}
	}
}

func mutate(dir, tests string, every int) (err error) {
	scratch, err := os.MkdirTemp("", "mutate")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(scratch)) }()
	binary, guards, err := compile(dir, tests, scratch)
	if err != nil {
		return err
	}
	passes := func(mutant int, limit time.Duration) bool {
		ctx, cancel := context.WithTimeout(context.Background(), limit)
		defer cancel()
		// Without a guard, a test may ask for memory without end.
		test := exec.CommandContext(ctx, "sh", "-c", `ulimit -v 6000000; exec "$0" -test.short -test.failfast`, binary)
		test.Dir, test.Env = tests, append(os.Environ(), "MUTANT="+strconv.Itoa(mutant))
		return test.Run() == nil
	}
	start := time.Now()
	if !passes(-1, time.Hour) {
		return fmt.Errorf("the tests of %s fail as they are", dir)
	}
	limit, tried, caught := 10*time.Second+5*time.Since(start), 0, 0
	for i := 0; i < len(guards); i += every {
		if tried++; passes(i, limit) {
			fmt.Println("survived:", guards[i])
		} else {
			caught++
		}
	}
	fmt.Printf("%s: %d of %d caught, of %d guards\n", dir, caught, tried, len(guards))
	return nil
}

// compile builds the package's tests with its guards switchable, and describes the guards.
func compile(dir, tests, scratch string) (binary string, guards []string, err error) {
	pkg, err := build.ImportDir(dir, 0)
	if err != nil {
		return "", nil, err
	}
	sources := map[string][]byte{"mutant.go": fmt.Appendf(nil, switchSource, pkg.Name)}
	for _, name := range pkg.GoFiles {
		if sources[name], err = instrument(filepath.Join(dir, name), &guards); err != nil {
			return "", nil, err
		}
	}
	replace := map[string]string{}
	for name := range sources {
		replace[filepath.Join(dir, name)] = filepath.Join(scratch, name)
	}
	sources["overlay.json"], _ = json.Marshal(map[string]map[string]string{"Replace": replace})
	for name, source := range sources {
		if err := os.WriteFile(filepath.Join(scratch, name), source, 0o600); err != nil {
			return "", nil, err
		}
	}
	binary = filepath.Join(scratch, "test")
	command := exec.Command("go", "test", "-c", "-vet=off", "-o", binary, "-overlay", filepath.Join(scratch, "overlay.json"), tests)
	command.Stderr = os.Stderr
	return binary, guards, command.Run()
}

func instrument(path string, guards *[]string) ([]byte, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		return nil, err
	}
	ast.Inspect(file, func(node ast.Node) bool {
		if guard, ok := node.(*ast.IfStmt); ok && types.ExprString(guard.Cond) != "err != nil" {
			id := ast.NewIdent(fmt.Sprintf(`unlessMutant("%d")`, len(*guards)))
			*guards = append(*guards, fmt.Sprintf("%s: %s", files.Position(guard.Pos()), types.ExprString(guard.Cond)))
			guard.Cond = &ast.BinaryExpr{X: &ast.ParenExpr{X: guard.Cond}, Op: token.LAND, Y: id}
		}
		return true
	})
	var source bytes.Buffer
	err = printer.Fprint(&source, files, file)
	return source.Bytes(), err
}
