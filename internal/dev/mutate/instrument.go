package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"go/ast"
	"go/build"
	"go/parser"
	"go/printer"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strconv"
)

// switchSource turns off the guard that MUTANT names. Without one, it prints each guard the first time that it holds.
// It allocates nothing, since tests count allocations.
const switchSource = `package %s

import (
	"os"
	"sync/atomic"
)

var (
	mutant     = os.Getenv("MUTANT")
	guardsHeld [1 << 16]atomic.Bool
)

func guardIsOn(text string) bool { return text != mutant }

func guardHolds(id int) bool {
	if mutant == "" && !guardsHeld[id].Swap(true) {
		println("\nguard holds:", id)
	}
	return true
}
`

// instrument writes an overlay in which the packages have a switch on every guard, so that they are compiled once. It
// describes the guards by their number.
func instrument(dirs []string, scratch string) (overlay string, guards []string, err error) {
	sources := map[string][]byte{}
	for _, dir := range dirs {
		pkg, err := build.ImportDir(dir, 0)
		if err != nil {
			return "", nil, err
		}
		sources[filepath.Join(dir, "mutant.go")] = fmt.Appendf(nil, switchSource, pkg.Name)
		for _, name := range pkg.GoFiles {
			path := filepath.Join(dir, name)
			if sources[path], err = withSwitches(path, &guards); err != nil {
				return "", nil, err
			}
		}
	}
	replace := map[string]string{}
	for path, source := range sources {
		replace[path] = filepath.Join(scratch, strconv.Itoa(len(replace))+".go")
		if err := os.WriteFile(replace[path], source, 0o600); err != nil {
			return "", nil, err
		}
	}
	overlay = filepath.Join(scratch, "overlay.json")
	text, _ := json.Marshal(map[string]map[string]string{"Replace": replace}) // it has only strings
	return overlay, guards, os.WriteFile(overlay, text, 0o600)
}

func withSwitches(path string, guards *[]string) ([]byte, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		return nil, err
	}
	addSwitch := func(condition *ast.Expr) {
		if text := types.ExprString(*condition); text != "err != nil" {
			isOn, holds := ast.NewIdent(fmt.Sprintf(`guardIsOn("%d")`, len(*guards))), ast.NewIdent(fmt.Sprintf("guardHolds(%d)", len(*guards)))
			*guards = append(*guards, fmt.Sprintf("%s: %s", files.Position((*condition).Pos()), text))
			// The switch comes first, since many a condition does its guard's work.
			*condition = and(and(isOn, &ast.ParenExpr{X: *condition}), holds)
		}
	}
	ast.Inspect(file, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.IfStmt:
			addSwitch(&node.Cond)
		case *ast.SwitchStmt:
			for _, clause := range node.Body.List {
				for i := 0; node.Tag == nil && i < len(clause.(*ast.CaseClause).List); i++ {
					addSwitch(&clause.(*ast.CaseClause).List[i])
				}
			}
		}
		return true
	})
	var source bytes.Buffer
	err = printer.Fprint(&source, files, file)
	return source.Bytes(), err
}

func and(x, y ast.Expr) ast.Expr { return &ast.BinaryExpr{X: x, Op: token.LAND, Y: y} }
