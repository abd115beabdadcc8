package controllerruntime

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
	"sigs.k8s.io/controller-runtime/pkg/cluster"

	"github.com/reconcilekit/reconcilekit/resize"
)

// versionLife is how long an answer serves, as the cluster may be upgraded under a running operator.
const versionLife = 10 * time.Minute

// serverVersion knows what the server can resize in place.
type serverVersion struct {
	ask func(context.Context) (string, error) // nil where there is no server

	mu    sync.Mutex
	known resize.Features
	asked time.Time
}

// features does not ask again for an owner that is settled, since nothing is going to be resized.
func (v *serverVersion) features(ctx context.Context, settled bool) (resize.Features, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ask == nil || !v.asked.IsZero() && (settled || time.Since(v.asked) < versionLife) {
		return v.known, nil
	}
	text, err := v.ask(ctx)
	if err != nil {
		return v.known, fmt.Errorf("reading the server's version: %w", err)
	}
	v.known, _ = resize.FeaturesOf(text) // for a version that cannot be read, the zero value is safe
	v.asked = time.Now()
	return v.known, nil
}

// versionOf does not use the discovery client's own method, which takes no context.
func versionOf(c cluster.Cluster) func(context.Context) (string, error) {
	return func(ctx context.Context) (string, error) {
		server, err := discovery.NewDiscoveryClientForConfigAndClient(c.GetConfig(), c.GetHTTPClient())
		if err != nil {
			return "", err
		}
		body, err := server.RESTClient().Get().AbsPath("/version").Do(ctx).Raw()
		if err != nil {
			return "", err
		}
		var info version.Info
		err = json.Unmarshal(body, &info)
		if info.EmulationMajor != "" && info.EmulationMinor != "" { // the feature gates follow this one
			return info.EmulationMajor + "." + info.EmulationMinor, err
		}
		return info.GitVersion, err
	}
}
