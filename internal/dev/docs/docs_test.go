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
	localLink   = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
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
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			_, err := fs.Stat(repository, target)
			require.NoError(t, err, name)
			if link[2] != "" {
				assert.Contains(t, anchors(pages[target]), link[2], "%s links to %s", name, link[0])
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

var referenceLink = regexp.MustCompile(`// \[reference page\]: https://` + regexp.QuoteMeta(module) + `/blob/main/(docs/\w+\.md)\n`)

// A page has what most users need and the doc comment the rest, so a reader of either has to find the other.
func TestEachPackageAndItsPageLinkToEachOther(t *testing.T) {
	pages := readAll(t, ".md")
	for name, source := range readAll(t, ".go") {
		hasNoPage := name == "doc.go" || name == "pass/doc.go"
		if path.Base(name) != "doc.go" || notInGodoc.MatchString(name) || hasNoPage {
			continue
		}
		t.Run(path.Dir(name), func(t *testing.T) {
			link := referenceLink.FindStringSubmatch(source)
			require.NotNil(t, link, "the doc comment has no link to a page")
			require.Contains(t, pages[link[1]], "](../"+name+")", "the page has no link to the doc comment")
			opening, _, _ := strings.Cut(pages[link[1]], "\n|")
			assert.Regexp(t, goBlock, opening, "the page has a table before its first example")
		})
	}
}
