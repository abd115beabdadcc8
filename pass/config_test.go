package pass_test

import (
	"crypto/rand"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/passtest"
)

func TestWhatRollsAWorkload(t *testing.T) {
	t.Parallel()
	type configs = []children.Config
	certificate := func(value string) *corev1.Secret {
		return &corev1.Secret{ObjectMeta: shop.Named("credentials"), Data: map[string][]byte{"tls.crt": []byte(value), "note": []byte("a")}}
	}
	set := func(key string) func(*passtest.Cluster, *corev1.ConfigMap) {
		return func(_ *passtest.Cluster, config *corev1.ConfigMap) { config.Data[key] = "changed" }
	}
	rotate := func(key string) func(*passtest.Cluster, *corev1.ConfigMap) {
		return func(c *passtest.Cluster, _ *corev1.ConfigMap) {
			secret := certificate("")
			c.Edit(secret, func() { secret.Data[key] = []byte("changed") })
		}
	}
	for _, tc := range []struct {
		name               string
		reloaded, external configs
		change             func(*passtest.Cluster, *corev1.ConfigMap)
		rolls              bool
	}{
		{"a key of a child", nil, nil, set("plugins"), true},
		{"not a key that the pods reload", configs{children.ConfigMap("config", "plugins")}, nil, set("plugins"), false},
		{"another key of that child", configs{children.ConfigMap("config", "plugins")}, nil, set("mode"), true},
		{"not a child that they reload whole", configs{children.ConfigMap("config")}, nil, set("mode"), false},
		{"not a Secret that is no child", nil, nil, rotate("tls.crt"), false},
		{"unless it is taken in", nil, configs{children.Secret("credentials")}, rotate("tls.crt"), true},
		{"or its key is", nil, configs{children.Secret("credentials", "tls.crt")}, rotate("tls.crt"), true},
		{"not another key of it", nil, configs{children.Secret("credentials", "tls.crt")}, rotate("note"), false},
		{"not its deletion, since new pods could not start", nil, configs{children.Secret("credentials")}, func(c *passtest.Cluster, _ *corev1.ConfigMap) {
			c.Delete(certificate(""), metav1.DeletePropagationBackground)
		}, false},
		{"one that is missing and not needed holds up no other", nil, configs{children.Secret("optional")}, set("mode"), true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c, config, web := passtest.New(t, shop.Scheme, shop.NewApp(), certificate("one")), shop.Config("on"), shop.Deployment()
			shop.UseConfig(&web.Spec.Template)
			shop.UseSecret(&web.Spec.Template)
			operator := shop.Operator{Cluster: c, Children: func() []children.Child {
				return []children.Child{{Desired: config}, {Desired: web, RollOnConfigChange: true, Reloaded: tc.reloaded, External: tc.external}}
			}}
			c.Settle(operator.Reconcile)
			operator.Edit(func() { tc.change(c, config) })
			require.Equal(t, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
			live := shop.Deployment()
			require.True(t, c.Get(live))
			assert.Equal(t, tc.rolls, live.Generation > 1)
		})
	}
}

func TestAValueThatIsDerivedFromAStoredOne(t *testing.T) {
	t.Parallel()
	for name, holder := range map[string]string{"in another child": "connection", "in the same child": "credentials"} {
		t.Run(name, func(t *testing.T) {
			passtest.Explore(t, shop.Scheme, func(c *passtest.Cluster) {
				port := "5432"
				operator := shop.Operator{Cluster: c, Children: func() []children.Child {
					password := children.Child{Desired: shop.Secret(rand.Text()), Once: []string{"data.password"}}
					derived := []children.Derived{{Key: "uri", From: children.Secret("credentials", "password"), Value: func(stored map[string]string) string {
						return "db://admin:" + stored["password"] + "@db:" + port
					}}}
					if holder == "credentials" {
						password.Derived = derived
						return []children.Child{password}
					}
					return []children.Child{{Desired: &corev1.Secret{ObjectMeta: shop.Named(holder)}, Derived: derived}, password}
				}}
				source, target := shop.Secret(""), &corev1.Secret{ObjectMeta: shop.Named(holder)}
				for _, edit := range []func(){func() {}, func() { port = "6432" }, func() { c.Edit(source, func() { source.Data = nil }) }} {
					operator.Edit(edit)
					require.Equal(t, metav1.ConditionTrue, c.Settle(operator.Reconcile).Ready.Status)
					require.True(t, c.Get(source) && c.Get(target))
					require.NotEmpty(t, source.Data["password"])
					require.Equal(t, "db://admin:"+string(source.Data["password"])+"@db:"+port, string(target.Data["uri"]))
				}
				c.TakeCalls()
				c.Settle(operator.Reconcile)
				require.Empty(t, c.TakeCalls(), "it takes no read past the cache")
			}, shop.NewApp())
		})
	}
}

func TestBadChoicesOfConfig(t *testing.T) {
	t.Parallel()
	derived := func(from children.Config) []children.Derived {
		return []children.Derived{{Key: "uri", From: from, Value: func(map[string]string) string { return "" }}}
	}
	for says, child := range map[string]children.Child{
		"RollOnConfigChange: Required": {Desired: shop.Deployment(), Reloaded: []children.Config{children.ConfigMap("config")}},
		"needs a name":                 {Desired: shop.Deployment(), RollOnConfigChange: true, External: make([]children.Config, 1)},
		"only a Secret or a ConfigMap": {Desired: shop.Deployment(), Derived: derived(children.ConfigMap("config"))},
		"needs Key, From and Value":    {Desired: shop.Secret("x"), Derived: make([]children.Derived, 1)},
		"Secret other is no child":     {Desired: shop.Secret("x"), Derived: derived(children.Secret("other"))},
		"same or a lower wave":         {Desired: shop.Secret("x"), Wave: -1, Derived: derived(children.ConfigMap("config"))},
	} {
		t.Run(says, func(t *testing.T) {
			operator := shop.Operator{Cluster: newCluster(t), Children: func() []children.Child { return []children.Child{{Desired: shop.Config("on")}, child} }}
			_, err := operator.Reconcile()
			require.ErrorIs(t, err, pass.ErrInvalid)
			require.ErrorContains(t, err, says)
		})
	}
}
