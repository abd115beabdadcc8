package docs_test

import (
	"bytes"
	"fmt"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module, wiring = "github.com/reconcilekit/reconcilekit", "pass/controllerruntime"

var notInGodoc = regexp.MustCompile(`(^|/)(internal|examples)/`)

// The examples are taken as godoc shows them, each into a package of its own in another module.
func TestExamplesCompileWhenPasted(t *testing.T) {
	t.Run("the root module", func(t *testing.T) { paste(t, false) })
	t.Run(wiring, func(t *testing.T) {
		if testing.Short() {
			t.Skip("it compiles controller-runtime")
		}
		paste(t, true)
	})
}

func paste(t *testing.T, ofWiring bool) {
	dir, pasted := emptyModule(t, ofWiring), 0
	for name, source := range readAll(t, ".go") {
		if !strings.HasSuffix(name, "_test.go") || notInGodoc.MatchString(name) || strings.HasPrefix(name, wiring) != ofWiring {
			continue
		}
		files := token.NewFileSet()
		file, err := parser.ParseFile(files, name, source, parser.ParseComments)
		require.NoError(t, err)
		for _, example := range doc.Examples(file) {
			if !assert.NotNil(t, example.Play, "%s: Example%s uses a name that its file does not declare", name, example.Name) {
				continue
			}
			example.Play.Name.Name = "pasted" // not main, which would be linked too
			var program bytes.Buffer
			require.NoError(t, format.Node(&program, files, example.Play))
			write(t, filepath.Join(dir, path.Dir(name), "Example"+example.Name, "main.go"), program.String())
			pasted++
		}
	}
	require.Positive(t, pasted)
	build := exec.CommandContext(t.Context(), "go", "build", "-mod=mod", "./...")
	build.Dir = dir
	output, err := build.CombinedOutput()
	require.NoError(t, err, "%s", output)
}

func emptyModule(t *testing.T, ofWiring bool) (dir string) {
	dir = t.TempDir()
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	text, folders := "module example.com/pasted\ngo 1.25.0\n", []string{"."}
	if ofWiring {
		folders = append(folders, wiring)
	}
	for _, folder := range folders {
		text += fmt.Sprintf("require %[1]s v0.0.0\nreplace %[1]s => %[2]q\n", path.Join(module, folder), path.Join(filepath.ToSlash(root), folder))
	}
	sums, err := fs.ReadFile(repository, path.Join(folders[len(folders)-1], "go.sum"))
	require.NoError(t, err)
	write(t, filepath.Join(dir, "go.sum"), string(sums))
	write(t, filepath.Join(dir, "go.mod"), text)
	return dir
}

func write(t *testing.T, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
}
