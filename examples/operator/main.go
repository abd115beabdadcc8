// Command operator runs the Database, PodSet and MachineType controllers. README.md shows how.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/config"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/reconcilekit/reconcilekit/examples/operator/api/v1alpha1"
	"github.com/reconcilekit/reconcilekit/examples/operator/controller"
	"github.com/reconcilekit/reconcilekit/resize"
)

// Without generateEmbeddedObjectMeta the server prunes the labels and annotations of the pod and claim templates.
// Without maxDescLen=0 the CRD is too large for kubectl apply.
//go:generate go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.20.1 object crd:generateEmbeddedObjectMeta=true,maxDescLen=0 rbac:roleName=reconcilekit-operator paths=./... output:crd:dir=config/crd output:rbac:dir=config/rbac

// Leader election:
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=get;create;update
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch

var (
	leaderElect  = flag.Bool("leader-elect", true, "wait for a Lease, so that only one copy writes")
	databases    = flag.Bool("databases", true, "run the Database controller")
	inPlace      = flag.Bool("in-place-resize", true, "resize running pods; if false, every change recreates them")
	machineTypes = flag.Bool("machine-types", true, "run the MachineType controller")
	namespace    = flag.String("namespace", "", "the only namespace to work in; all if empty")
	maxCacheLag  = flag.Duration("max-cache-lag", time.Minute, "the longest that the cache may take to show a write")
	preview      = flag.Bool("preview", false, "print what this release would do to each Database, write nothing, and exit")
	metricsAddr  = flag.String("metrics-bind-address", "0", "where to serve metrics; nowhere if 0")
	pprofAddr    = flag.String("pprof-bind-address", "0", "where to serve profiles; nowhere if 0")
)

func main() {
	flag.Parse()
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(os.Stderr, nil)))
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "operator:", err)
		os.Exit(1)
	}
}

func run() error {
	cluster, err := ctrl.GetConfig()
	if err = errors.Join(err, v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	options := ctrl.Options{
		// A set's status holds the steps that are pending, so a stale copy could order one that was dropped.
		Client:           client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&v1alpha1.PodSet{}}}},
		Cache:            cache.Options{DefaultTransform: cache.TransformStripManagedFields()},
		Controller:       config.Controller{MaxConcurrentReconciles: 4},
		Metrics:          metrics.Options{BindAddress: *metricsAddr},
		PprofBindAddress: *pprofAddr,

		// A budget holds only while one copy spends it.
		LeaderElection:                *leaderElect && !*preview,
		LeaderElectionID:              "reconcilekit-operator",
		LeaderElectionNamespace:       cmp.Or(*namespace, "default"),
		LeaderElectionReleaseOnCancel: true,
	}
	if *namespace != "" {
		options.Cache.DefaultNamespaces = map[string]cache.Config{*namespace: {}}
	}
	manager, err := ctrl.NewManager(cluster, options)
	if err != nil {
		return err
	}
	ctx, recorder := ctrl.SetupSignalHandler(), manager.GetEventRecorder("reconcilekit.example.com/operator")
	c, server := manager.GetClient(), manager.GetAPIReader()
	policy := resize.Policy{Disabled: !*inPlace, DeferredTimeout: 5 * time.Minute, StuckTimeout: time.Hour}
	databaseController := &controller.Databases{Client: c, Recorder: recorder, Resize: policy}
	if *preview {
		return databaseController.Preview(ctx, manager, os.Stdout)
	}

	// A Database's Kit asks for the version by itself. PodSets use the primitives, which have to be told.
	if policy.Features, err = resizeFeatures(manager); err != nil {
		return fmt.Errorf("reading the server's version: %w", err)
	}
	err = (&controller.PodSets{Client: c, Server: server, Recorder: recorder, Resize: policy, MaxCacheLag: *maxCacheLag}).Register(ctx, manager)
	if err == nil && *databases {
		err = databaseController.Register(manager)
	}
	if err == nil && *machineTypes {
		err = (&controller.MachineTypes{Client: c, Recorder: recorder}).Register(manager)
	}
	if err != nil {
		return err
	}
	return manager.Start(ctx)
}

func resizeFeatures(manager ctrl.Manager) (resize.Features, error) {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(manager.GetConfig(), manager.GetHTTPClient())
	if err != nil {
		return resize.Features{}, err
	}
	version, err := server.ServerVersion()
	if err != nil {
		return resize.Features{}, err
	}
	return resize.FeaturesOf(version.GitVersion)
}
