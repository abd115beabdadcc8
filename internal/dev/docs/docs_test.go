// Package docs_test keeps the manual true to the code.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var repository = os.DirFS("../../..")

func readAll(t *testing.T, extension string) map[string]string {
	files := map[string]string{}
	require.NoError(t, fs.WalkDir(repository, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != extension {
			return err
		}
		text, err := fs.ReadFile(repository, name)
		files[name] = string(text)
		return err
	}))
	require.NotEmpty(t, files)
	return files
}

var (
	indentation = regexp.MustCompile(`\n\s+`)
	goBlock     = regexp.MustCompile("(?s)```go(\n.*?\n)```")
	localLink   = regexp.MustCompile(`\]\(([^):#]+)(#[^)]+)?\)`)
)

func TestGoCodeIsTakenFromCompiledFiles(t *testing.T) {
	var sources []string
	for _, source := range readAll(t, ".go") {
		sources = append(sources, indentation.ReplaceAllString(source, "\n"))
	}
	for name, page := range readAll(t, ".md") {
		for _, block := range goBlock.FindAllStringSubmatch(page, -1) {
			code := indentation.ReplaceAllString(block[1], "\n")
			assert.True(t, slices.ContainsFunc(sources, func(source string) bool { return strings.Contains(source, code) }),
				"%s has code that is in no Go file:%s", name, block[1])
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := readAll(t, ".md")
	for name, page := range pages {
		for _, link := range localLink.FindAllStringSubmatch(goBlock.ReplaceAllString(page, ""), -1) {
			target := path.Join(path.Dir(name), link[1])
			_, err := fs.Stat(repository, target)
			require.NoError(t, err, name)
			if heading := strings.TrimPrefix(link[2], "#"); heading != "" {
				assert.Contains(t, strings.ReplaceAll(strings.ToLower(pages[target]), " ", "-"), "#-"+heading+"\n", "%s links to %s", name, link[0])
			}
		}
	}
}
