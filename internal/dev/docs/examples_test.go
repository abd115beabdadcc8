package docs_test

import (
	"bytes"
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

const module = "github.com/reconcilekit/reconcilekit"

var notInGodoc = regexp.MustCompile(`(^|/)(internal|examples)/`)

// The examples are taken as godoc shows them, each into a package of its own in another module.
func TestExamplesCompileWhenPasted(t *testing.T) {
	dir, pasted := emptyModule(t), 0
	for name, source := range readAll(t, ".go") {
		if !strings.HasSuffix(name, "_test.go") || notInGodoc.MatchString(name) {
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

func emptyModule(t *testing.T) (dir string) {
	dir = t.TempDir()
	root, err := filepath.Abs("../../..")
	require.NoError(t, err)
	sums, err := fs.ReadFile(repository, "go.sum")
	require.NoError(t, err)
	write(t, filepath.Join(dir, "go.sum"), string(sums))
	write(t, filepath.Join(dir, "go.mod"), "module example.com/pasted\ngo 1.25.0\nrequire "+module+" v0.0.0\nreplace "+module+` => "`+filepath.ToSlash(root)+"\"\n")
	return dir
}

func write(t *testing.T, name, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
}

// Users copy the Send from godoc, and the cluster tests prove the example's.
func TestTheSendInGodocIsTheTestedOne(t *testing.T) {
	sources := readAll(t, ".go")
	_, tested, found := strings.Cut(sources["examples/operator/send/client.go"], "\nfunc Client")
	require.True(t, found)
	assert.Contains(t, strings.ReplaceAll(sources["pass/call.go"], "\n//\t", "\n"), "\nfunc Client"+tested)
}
