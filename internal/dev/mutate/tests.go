package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// slow is the time above which a test's rows are run one by one.
const slow = 500 * time.Millisecond

// A test is a test function, or one row of a slow one.
type test struct {
	dir, binary, pattern string
	takes                time.Duration
	holds                map[int]bool // by the number of the guard
}

var (
	heldLine = regexp.MustCompile(`(?m)^guard holds: (\d+)$`)
	nameLine = regexp.MustCompile(`(?m)^(?:Test|Example|Fuzz)\S*$`)
	rowLine  = regexp.MustCompile(`(?m)^=== RUN +[^/\s]+/([^/\s]+)`)
)

// survey builds a folder's tests, and finds which guards hold in each.
func survey(dir, overlay, scratch string) (tests []test, err error) {
	binary := filepath.Join(scratch, strings.ReplaceAll(dir, "/", "_")+".test")
	build := exec.Command("go", "test", "-c", "-vet=off", "-o", binary, "-overlay", overlay, dir)
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, err
	}
	list, err := run(test{dir: dir, binary: binary, takes: time.Minute}, "", "-test.list="+*names)
	if err != nil {
		return nil, err
	}
	for _, name := range nameLine.FindAllString(list, -1) {
		whole, rows, err := measure(test{dir: dir, binary: binary, pattern: "^" + name + "$"})
		if err != nil {
			return nil, err
		}
		if whole.takes < slow || len(rows) == 0 {
			tests = append(tests, whole)
			continue
		}
		for _, name := range rows {
			row, _, err := measure(test{dir: dir, binary: binary, pattern: whole.pattern + "/^" + regexp.QuoteMeta(name) + "$"})
			if err != nil {
				return nil, err
			}
			tests = append(tests, row)
		}
	}
	return tests, nil
}

// measure runs a test with all guards on.
func measure(t test) (measured test, rows []string, err error) {
	start := time.Now()
	t.takes, t.holds = time.Minute, map[int]bool{}
	output, err := run(t, "", "-test.v")
	if err != nil {
		return t, nil, fmt.Errorf("%s fails as it is: %w", t.pattern, err)
	}
	t.takes = time.Since(start)
	for _, match := range heldLine.FindAllStringSubmatch(output, -1) {
		id, _ := strconv.Atoi(match[1]) // it is all digits
		t.holds[id] = true
	}
	for _, match := range rowLine.FindAllStringSubmatch(output, -1) {
		rows = append(rows, match[1])
	}
	slices.Sort(rows)
	return t, slices.Compact(rows), nil
}

// reaching returns the tests in which a guard holds, the quickest first.
func reaching(tests []test, id int) []test {
	tests = slices.DeleteFunc(slices.Clone(tests), func(t test) bool { return !t.holds[id] })
	slices.SortFunc(tests, func(a, b test) int { return cmp.Compare(a.takes, b.takes) })
	return tests
}

func quickest(sorted []test, within time.Duration) []test {
	for i, t := range sorted {
		if within -= t.takes; within < 0 {
			return sorted[:i]
		}
	}
	return sorted
}

func survives(tests []test, id int) bool {
	return !slices.ContainsFunc(tests, func(t test) bool {
		_, err := run(t, strconv.Itoa(id), "-test.failfast")
		return err != nil
	})
}

// run limits time and memory, since without a guard a test may ask for either without end.
func run(t test, mutant, flag string) (output string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second+10*t.takes)
	defer cancel()
	command := exec.CommandContext(ctx, "sh", "-c", `ulimit -v 6000000; exec "$0" -test.short "$@"`, t.binary, "-test.run="+t.pattern, flag)
	command.Dir, command.Env = t.dir, append(os.Environ(), "MUTANT="+mutant)
	text, err := command.CombinedOutput()
	return string(text), err
}
