package poddefaults

import (
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// repository matches an image without its tag and digest: an optional registry, then lower-case words.
var repository = regexp.MustCompile(`^(([a-zA-Z0-9.-]+|\[[0-9a-fA-F:]+\])(:[0-9]+)?/)?[a-z0-9]+(([./_]|__|-+)[a-z0-9]+)*$`)

func fillPullPolicy(policy *corev1.PullPolicy, image string) {
	switch {
	case *policy != "":
	case isLatest(image):
		*policy = corev1.PullAlways
	default:
		*policy = corev1.PullIfNotPresent
	}
}

// isLatest reports whether image has the tag "latest", or neither a tag nor a digest. To the server, an image
// that it cannot parse is not the latest.
func isLatest(image string) bool {
	name, _, pinned := strings.Cut(image, "@")
	name, tagged := strings.CutSuffix(name, ":latest")
	return (tagged || !pinned) && repository.MatchString(name)
}
