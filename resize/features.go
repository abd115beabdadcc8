package resize

import (
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/reconcilekit/reconcilekit/internal/excerpt"
)

// Features says what an API server lets a resize do. The zero value describes Kubernetes 1.33 and is safe on
// any server: a later one could do more in place, and an earlier one answers that it is unsupported.
//
// Start from [FeaturesOf], and change a field where a feature gate is not at its default.
type Features struct {
	NoResize   bool // pods/resize is not served: before 1.32, and by default on 1.32
	NoSidecars bool // sidecars cannot be resized: before 1.33

	LowerMemoryLimits bool // a memory limit can be lowered or added without a restart: all but 1.33
	InitContainers    bool // init containers other than sidecars can be resized: from 1.36
	PodLevel          bool // pods with pod-level resources can be resized: from 1.36
	Claims            bool // pods whose containers use resource claims can be resized: from 1.37
}

// releases lists, newest first, each release that changed the rules, with its default feature gates.
var releases = []struct {
	since    *version.Version
	features Features
}{
	{version.MajorMinor(1, 37), Features{LowerMemoryLimits: true, InitContainers: true, PodLevel: true, Claims: true}},
	{version.MajorMinor(1, 36), Features{LowerMemoryLimits: true, InitContainers: true, PodLevel: true}},
	{version.MajorMinor(1, 34), Features{LowerMemoryLimits: true}},
	{version.MajorMinor(1, 33), Features{}},
	{version.MajorMinor(1, 0), Features{NoResize: true, NoSidecars: true, LowerMemoryLimits: true}},
}

// FeaturesOf returns the features of an API server with default feature gates. It takes a version as
// discovery reports it or as people write it: "v1.34.3", "1.33", "v1.35.1-eks-abc". A release that is newer
// than this package gets the features of the newest one known.
func FeaturesOf(serverVersion string) (Features, error) {
	if v, err := version.ParseGeneric(strings.TrimSpace(serverVersion)); err == nil {
		for _, release := range releases {
			if v.AtLeast(release.since) {
				return release.features, nil
			}
		}
	}
	return Features{}, badInput(field.Invalid(field.NewPath("serverVersion"), serverVersion,
		`must be a Kubernetes version such as "v1.34.3"`))
}

func badInput(err *field.Error) error {
	return fmt.Errorf("resize: %w", excerpt.Error(err))
}
