package children_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reconcilekit/reconcilekit/internal/dev/shop"
	"github.com/reconcilekit/reconcilekit/pass"
	"github.com/reconcilekit/reconcilekit/pass/children"
	"github.com/reconcilekit/reconcilekit/pass/statefulset"
	"github.com/reconcilekit/reconcilekit/specdiff"
	"github.com/reconcilekit/reconcilekit/specdiff/health"
)

func TestCreatesUpdatesAndSettles(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		all := of(deployment("web"), config("c", "data: {b: two}"))
		result := s.writes(all, "Create ConfigMap c", "Create Deployment web")
		requireNotReady(t, result, "Progressing", "Deployment web: ")
		assert.Len(t, result.Events, 2)
		assert.Equal(t, []bool{false, true}, []bool{result.Children[0].Ready, result.Children[1].Ready})
		assert.True(t, metav1.IsControlledBy(s.get("ConfigMap c"), s.request.Owner))
		assert.Equal(t, "ns", s.get("ConfigMap c").GetNamespace())

		s.rolledOut()
		s.edit("ConfigMap c", "data: {theirs: x}")
		result = s.quiet(all...)
		requireReady(t, result)
		assert.Zero(t, result.RequeueAfter)
		assert.EqualValues(t, 1, result.Ready.ObservedGeneration)

		all = of(deployment("web", image("b")), config("c"))
		result = s.writes(all, "Patch ConfigMap c", "Patch Deployment web")
		requireNotReady(t, result, "Progressing", "generation 2")
		assert.Equal(t, "updated ConfigMap c: data.b", result.Events[0].Message)
		assert.Equal(t, s.get("ConfigMap c").GetUID(), result.Events[0].Object.UID)
		assert.Equal(t, map[string]any{"a": "one", "theirs": "x"}, s.get("ConfigMap c").Object["data"])
		s.quiet(all...)
	})
}

func TestAnUpdateKeepsFieldsThatTheGoTypeLacks(t *testing.T) {
	s, desired := newWorld(t, true), &shop.App{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "inner"}}
	s.put(parse("example.com/v1 App inner", controlled, "spec: {edits: 1, newField: x}"))
	live := &shop.App{}
	require.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(s.get("App inner").Object, live))
	desired.Spec.Edits = 2
	s.cache, s.request.Scheme, s.request.Live = state{}, shop.Scheme, []runtime.Object{live}
	s.writes(set{{Desired: desired}}, "Patch App inner")
	assert.Equal(t, map[string]any{"edits": int64(2), "newField": "x"}, s.get("App inner").Object["spec"])
}

func TestExactLeavesTheMarkAndTheReference(t *testing.T) {
	inBothForms(t, func(_ *testing.T, s *world) {
		all := set{{Desired: config("c"), Options: []specdiff.Option{specdiff.Exact()}}}
		s.writes(all, "Create ConfigMap c")
		s.quiet(all...)
		s.edit("ConfigMap c", "data: {theirs: x}")
		s.writes(all, "Patch ConfigMap c")
		s.quiet(all...)
		s.writes(nil, "Delete ConfigMap c")
	})
}

func TestWhoseAnObjectIs(t *testing.T) {
	const other = "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: other, controller: true}]}"
	tests := []struct {
		name            string
		live            []string
		plain, adopting bool // whether it is taken without Adopt, and with it
	}{
		{"ownerless", nil, false, true},
		{"another's", []string{other}, false, false},
		{"the owner's from before this library", []string{controlled}, true, true},
		{"the owner's, with a damaged mark", []string{controlled, marked("1;x")}, true, true},
		{"the owner's, with the mark of another object", []string{controlled, marked("1;1;owned;App.example.com/ns/shop;owner-1;op2;;ConfigMap/ns/d")}, true, true},
		{"the owner's, restored under a new UID", []string{controlled, marked("1;9;owned;App.example.com/ns/shop;owner-0;op;;ConfigMap/ns/c")}, true, true},
		{"the owner's, with a later release's mark", []string{controlled, marked("2;x")}, true, true},
		{"ownerless, with a later release's mark", []string{marked("2;x")}, false, false},
		{"another manager's", []string{controlled, marked("1;1;owned;App.example.com/ns/shop;owner-1;op2;;ConfigMap/ns/c")}, false, false},
		{"another set's", []string{controlled, marked("1;1;owned;App.example.com/ns/shop;owner-1;op;b;ConfigMap/ns/c")}, false, false},
		{"ours, with its reference removed", []string{marked("1;1;owned;App.example.com/ns/shop;owner-1;op;;ConfigMap/ns/c")}, true, true},
		{"once ours, now another's", []string{other, marked("1;1;owned;App.example.com/ns/shop;owner-1;op;;ConfigMap/ns/c")}, false, false},
		{"kept by mark for another owner", []string{marked("1;1;marked;App.example.com/far/shop;owner-2;op;;ConfigMap/ns/c")}, false, false},
		{"orphaned by another owner", []string{marked("1;1;owned;App.example.com/ns/bar;owner-2;op;;ConfigMap/ns/c")}, false, true},
		{"outlived an owner of the same name", []string{marked("1;1;outlive;App.example.com/ns/shop;owner-0;op;;ConfigMap/ns/c")}, false, true},
	}
	for _, tt := range tests {
		for _, mode := range []struct{ adopt, cached bool }{{false, true}, {false, false}, {true, true}, {true, false}} {
			t.Run(fmt.Sprintf("%s/%+v", tt.name, mode), func(t *testing.T) {
				s := newWorld(t, true)
				if !mode.cached {
					s.freeze()
				}
				before := s.put(merged(config("c", inNamespace, "data: {a: old}"), tt.live...))
				c := children.Child{Desired: config("c"), Adopt: mode.adopt}
				result := s.run(c)
				if mode.adopt && !tt.adopting || !mode.adopt && !tt.plain {
					requireNotReady(t, result, pass.ReasonNotOurs, "ConfigMap c")
					assert.Equal(t, before, s.get("ConfigMap c"))
					assert.Len(t, result.Problems, 1)
					assert.Empty(t, result.Events)
					assert.GreaterOrEqual(t, result.RequeueAfter, 30*time.Second)
					return
				}
				requireReady(t, result)
				assert.Equal(t, "one", s.text("ConfigMap c", "data", "a"))
				assert.True(t, metav1.IsControlledBy(s.get("ConfigMap c"), s.request.Owner))
				s.cache = nil
				s.quiet(c)
			})
		}
	}
}

func TestAnObjectThatIsNotOursSaysWhy(t *testing.T) {
	const head = "1;1;owned;App.example.com/ns/shop;owner-1;op;"
	for _, tt := range []struct{ name, mark, want string }{
		{"it has no mark", "", "was not made for this owner"},
		{"its mark is cut short", head, "was not made for this owner"},
		{"its mark was copied with it", head + ";ConfigMap/ns/original", "is a copy of ConfigMap/ns/original"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true, config("c", inNamespace, marked(tt.mark)))
			requireNotReady(t, s.writes(of(config("c"))), pass.ReasonNotOurs, tt.want)
		})
	}
}

func TestAChildThatSomebodyDeletesIsTerminating(t *testing.T) {
	s, all := newWorld(t, true), of(config("c", "metadata: {finalizers: [a.io/b]}"))
	s.run(all...)
	s.cluster.Delete(s.get("ConfigMap c"), metav1.DeletePropagationBackground)
	assert.Equal(t, health.Terminating, s.quiet(all...).Children[0].State)
}

func TestAReadThatIsRefusedIsNotPolledQuickly(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c"))...)
	s.cacheAsMetadata("ConfigMap c")
	s.refuse = refusing(errForbidden, "Get")
	assert.Equal(t, time.Minute, s.writes(of(config("c"))).RequeueAfter)
}

func TestAQuotaDoesNotHideAChildThatTheCacheLacks(t *testing.T) {
	s := newWorld(t, true)
	s.freeze()
	s.run(of(config("c"))...)
	s.refuse = refusing(errForbidden, "Create")
	result := s.run(of(config("c"))...)
	requireReady(t, result)
	assert.Empty(t, result.Problems)
}

func TestAProblemBehindAnUnreadyChildChangesReady(t *testing.T) {
	s := newWorld(t, true)
	before := s.run(of(deployment("web"))...)
	s.refuse = refusing(errForbidden, "Create")
	after := s.run(append(of(deployment("web"), widget()), children.Child{Disabled: true})...)
	assert.Equal(t, before.Ready.Message+" [problems: 1 Refused]", after.Ready.Message)
	assert.True(t, after.Children[2].Ready, "a disabled child holds nothing up")
}

func TestOneFailureDoesNotStopItsWave(t *testing.T) {
	errTimeout := errors.New("timeout on port 51234")
	for _, tt := range []struct {
		name    string
		cause   error
		reason  string
		isError bool
	}{
		{"a refusal is a Problem", errForbidden, pass.ReasonRefused, false},
		{"so is a body that is too large", apierrors.NewRequestEntityTooLargeError("limit is 3145728"), pass.ReasonRefused, false},
		{"and a kind that cannot be created", apierrors.NewMethodNotSupported(schema.GroupResource{}, "create"), pass.ReasonRefused, false},
		{"a timeout is an error", errTimeout, pass.ReasonCallFailed, true},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.refuse = refusing(tt.cause, "Create ConfigMap a")
			result, err := s.try(append(of(config("a"), config("b")), children.Child{Desired: config("c"), Wave: 1})...)
			assert.Equal(t, tt.isError, errors.Is(err, tt.cause))
			require.NotErrorIs(t, err, pass.ErrInvalid)
			assert.Equal(t, tt.isError, len(result.Problems) == 0)
			requireNotReady(t, result, tt.reason, "ConfigMap a")
			assert.Contains(t, s.objects(), "ConfigMap b")
			assert.NotContains(t, s.objects(), "ConfigMap c")
		})
	}
}

func TestAStaleCopyIsRoutine(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c"))...)
	s.freeze()
	changed := of(config("c", "data: {a: two}"))
	s.run(changed...)
	result := s.run(changed...)
	requireReady(t, result)
	assert.Equal(t, []string{"Patch ConfigMap c", "Get ConfigMap c"}, s.calls)
	assert.Empty(t, result.Events)
	assert.Empty(t, result.Problems)
}

func TestAStaleOwnerUndoesNothing(t *testing.T) {
	s := newWorld(t, true)
	s.request.Owner.SetGeneration(2)
	s.run(of(config("new"), job(image("b")))...)
	s.request.Owner.SetGeneration(1)
	requireNotReady(t, s.writes(set{{Desired: job(), Recreate: true}}), pass.ReasonStale, "later generation")
}

func TestNothingIsDeletedOrRestartedForASpecThatTheServerNoLongerHas(t *testing.T) {
	for _, tt := range []struct {
		name          string
		before, after set
		want          string
	}{
		{"a child is not pruned", of(config("c")), nil, ""},
		{"nor made anew", of(job()), set{{Desired: job(image("b")), Recreate: true}}, "TryCreate Job migrate"},
		{"pods do not roll", of(deployment("web")), of(deployment("web", image("b"))), ""},
		{"a harmless change does not wait", of(config("c")), of(config("c", labelled)), "Patch ConfigMap c"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.request.Owner = s.put(s.request.Owner.(*loose))
			s.run(tt.before...)
			s.edit("App shop", "spec: {edits: 1}")
			assert.Equal(t, !strings.HasPrefix(tt.want, "Patch"), s.writes(tt.after, tt.want).Ready.Reason == pass.ReasonStale)
		})
	}
}

func TestAnOwnerWithoutAUIDGoesByItsGroupKindAndName(t *testing.T) {
	for apiVersion, controls := range map[string]bool{"v1": true, "example.com/v1": false} {
		r := newWorld(t, true).request
		r.Owner, r.Children = parse("v1 Service owner", inNamespace), of(config("c"))
		r.Live = []runtime.Object{config("c", inNamespace, "metadata: {ownerReferences: [{apiVersion: "+apiVersion+", kind: Service, name: owner, controller: true}]}")}
		result := must(children.Run(r, func(pass.Call) error { return nil }))
		assert.Equal(t, controls, result.Ready.Reason != pass.ReasonNotOurs, apiVersion)
	}
}

func TestRewrittenValuesSettle(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.webhook = func(o *loose) {
			if !strings.Contains(fmt.Sprint(o.Object["spec"]), "mirror") {
				o.Object = merged(o, image("mirror")).Object
			}
		}
		all := of(deployment("web"))
		s.writes(all, "Create Deployment web", "Patch Deployment web")
		s.rolledOut()
		requireReady(t, s.quiet(all...))

		all = of(deployment("web", "spec: {replicas: 3}"))
		s.writes(all, "Patch Deployment web")
		s.quiet(all...)

		s.edit("Deployment web", image("drift"))
		s.writes(all, "Patch Deployment web")
		s.quiet(all...)

		all = of(deployment("web", image("b")))
		s.writes(all, "Patch Deployment web", "Patch Deployment web")
		s.quiet(all...)
	})
}

func TestAValueThatIsRewrittenAnewEachTimeSettles(t *testing.T) {
	s := newWorld(t, false)
	s.webhook = func(o *loose) { o.Object = merged(o, "data: {a: v"+strconv.Itoa(len(s.calls))+"}").Object }
	s.writes(of(config("c")), "Create ConfigMap c", "Patch ConfigMap c", "Patch ConfigMap c")
	s.quiet(of(config("c"))...)
}

func TestARewrittenSecretStillTakesANewValue(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		s.webhook = func(o *loose) { o.Object = merged(o, "data: {password: c2VhbGVk}").Object }
		s.run(of(secret("s", "one"))...)
		s.quiet(of(secret("s", "one"))...)
		s.webhook = nil
		s.writes(of(secret("s", "two")), "Patch Secret s")
		assert.Equal(t, "dHdv", s.text("Secret s", "data", "password"))
	})
}

func TestADroppedValueIsAProblemAndNoLoop(t *testing.T) {
	s := newWorld(t, false)
	s.webhook = func(o *loose) { unstructured.RemoveNestedField(o.Object, "spec", "color") }
	s.run(of(widget())...)
	result := s.quiet(of(widget())...)
	require.Len(t, result.Problems, 1)
	assert.Contains(t, result.Problems[0].Message, "drops spec.color")

	s.webhook = nil
	s.edit("Widget w", "metadata: {annotations: {reconcilekit/rewritten: null}}")
	assert.Empty(t, s.writes(of(widget()), "Patch Widget w").Problems)
}

func TestOnce(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		generated := func(password string, pieces ...string) set {
			return set{{Desired: merged(secret("s", password), pieces...), Once: []string{"data.password"}, Recreate: true}}
		}
		s.writes(generated("one"), "Create Secret s")
		s.quiet(generated("two")...)
		s.quiet(generated("", "data: null")...)
		s.writes(generated("two", "data: {user: bWU=}"), "Patch Secret s")
		assert.Equal(t, "b25l", s.text("Secret s", "data", "password"))

		s.edit("Secret s", "data: {password: null}")
		s.writes(generated("two", "data: {user: bWU=}"), "Patch Secret s")
		assert.Equal(t, "dHdv", s.text("Secret s", "data", "password"))
		s.quiet(generated("three", "data: {user: bWU=}")...)

		s.edit("Secret s", "type: Opaque")
		requireNotReady(t, s.run(generated("three", "type: a.io/b")...), pass.ReasonImmutable, "type")
		assert.Equal(t, "dHdv", s.text("Secret s", "data", "password"), "it is never recreated")
	})
}

func TestOnceWithStringData(t *testing.T) {
	for _, path := range []string{"data.password", "stringData.password"} {
		s := newWorld(t, true)
		generated := func(password string) set {
			return set{{Desired: parse("v1 Secret s", "stringData: {password: "+password+"}"), Once: []string{path}}}
		}
		s.run(generated("one")...)
		s.quiet(generated("two")...)
		s.edit("Secret s", "data: null")
		s.writes(generated("two"), "Patch Secret s")
		assert.Equal(t, "dHdv", s.text("Secret s", "data", "password"), path)
	}
}

func TestOnceFillsWhatIsMissingAndNothingElse(t *testing.T) {
	for _, tt := range []struct {
		name    string
		desired *loose
		once    []string
		remove  string
	}{
		{"the second of two keys", merged(secret("s", "x"), "data: {user: eA==}"), []string{"data.password", "data.user"}, "data: {user: null}"},
		{"a key below the path", merged(secret("s", "x"), "data: {user: eA==}"), []string{"data[*]"}, "data: {user: null}"},
		{"a label with the name of a key", merged(secret("s", "x"), "metadata: {labels: {password: a, b: c}}"), []string{"metadata.labels.password"}, "metadata: {labels: {password: null}}"},
		{"a value of another kind", config("s", "data: {b: x}"), []string{"data.a"}, "data: {a: null}"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			inBothForms(t, func(_ *testing.T, s *world) {
				all := set{{Desired: tt.desired, Once: tt.once}}
				s.run(all...)
				s.quiet(all...)
				s.edit(nameOf(tt.desired), tt.remove)
				s.writes(all, "Patch "+nameOf(tt.desired))
				s.quiet(all...)
			})
		})
	}
}

func TestChildrenThatShareANameAreKeptApart(t *testing.T) {
	var all set
	for i := range 40 {
		in := "metadata: {namespace: n" + strconv.Itoa(i) + "}"
		all = append(all, of(config("same", in), merged(secret("same", "x"), in))...)
	}
	r := newWorld(t, true).request
	r.Children = all
	for _, want := range []int{len(all), 0} {
		result, err := children.Run(r, func(call pass.Call) error {
			r.Live = append(r.Live, call.Object)
			return nil
		})
		require.NoError(t, err)
		assert.Len(t, result.Events, want)
	}
}

func TestNoSecretValueIsShown(t *testing.T) {
	const password, encoded = "hunter2", "aHVudGVyMg"
	for _, cause := range []error{nil, errInvalid("data", password), errors.New("cannot send " + encoded)} {
		s := newWorld(t, true)
		s.run(of(secret("s", "old"))...)
		var shown []any
		s.refuse = func(call pass.Call) error {
			shown = append(shown, call.Reason, call.Message)
			return cause
		}
		result, err := s.try(of(secret("s", password), secret("new", password))...)
		text := fmt.Sprint(result, err, shown, s.get("Secret s").GetAnnotations())
		for _, hidden := range []string{password, encoded, string(s.get("Secret s").GetUID())} {
			assert.NotContains(t, text, hidden)
		}
	}
}

func TestTheRefusalOfASecretSaysWhatItMay(t *testing.T) {
	for _, tt := range []struct {
		name  string
		cause error
		want  string
	}{
		{"the field", errInvalid("data", "bad"), "Invalid at data (the text is hidden"},
		{"who has refused", errForbidden, "Forbidden, by a ResourceQuota that has no room (the text is hidden"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.refuse = refusing(tt.cause, "Create")
			requireNotReady(t, s.run(of(secret("s", "x"))...), pass.ReasonRefused, tt.want)
		})
	}
}

func TestAChildThatIsCachedAsMetadataIsRead(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(secret("s", "one"), secret("gone", "x"))...)
	list := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "SecretList"}}
	for _, o := range s.objects() {
		list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: s.form(o).(*corev1.Secret).ObjectMeta})
	}
	s.cache, s.request.Live = state{}, []runtime.Object{list}
	s.refuse = refusing(errors.New("no answer"), "Get")
	result, err := s.try(of(secret("s", "two"), secret("gone", "x"))...)
	require.Error(t, err)
	requireNotReady(t, result, pass.ReasonCallFailed, "Secret s")
	s.refuse = nil
	requireReady(t, s.writes(of(secret("s", "two")), "Patch Secret s", "Delete Secret gone"))
}

func TestTheBetterOfTwoCopiesCounts(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c", "data: {a: old}"))...)
	old := s.get("ConfigMap c")
	s.run(of(config("c"))...)
	partial := &metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c", ResourceVersion: "99"},
	}
	s.cache = state{}
	for _, live := range [][]runtime.Object{{old, partial, s.get("ConfigMap c")}, {s.get("ConfigMap c"), partial, old}} {
		s.request.Live = live
		s.quiet(of(config("c"))...)
	}
}

func TestUnstructuredAsPeopleWriteIt(t *testing.T) {
	s := newWorld(t, false)
	w := &loose{Object: map[string]any{
		"apiVersion": "example.com/v1", "kind": "Widget", "metadata": map[string]any{"name": "w", "namespace": "ns"},
		"spec": map[string]any{"size": 1, "tags": []string{"a"}, "items": []any{}},
	}}
	s.request.Children = of(w)
	for _, want := range [][]string{{"Get Widget w", "Create Widget w"}, nil} {
		s.calls = nil
		_, err := children.Run(s.request, s.send)
		require.NoError(t, err)
		assert.Equal(t, want, s.calls)
		s.request.Live = []runtime.Object{&unstructured.UnstructuredList{Items: []loose{*s.get("Widget w")}}}
	}
}

func TestBadInputIsRefusedBeforeAnyCall(t *testing.T) {
	type unknown struct{ corev1.ConfigMap }
	add := func(c children.Child) func(*children.Request) {
		return func(r *children.Request) { r.Children = append(r.Children, c) }
	}
	live := func(o runtime.Object) func(*children.Request) {
		return func(r *children.Request) { r.Live = []runtime.Object{o} }
	}
	cyclic := widget()
	cyclic.Object["spec"] = cyclic.Object
	tests := []struct {
		name   string
		change func(*children.Request)
		want   string
	}{
		{"no owner", func(r *children.Request) { r.Owner = (*corev1.Pod)(nil) }, "Owner"},
		{"an owner of unknown type", func(r *children.Request) {
			r.Owner = &unknown{corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a"}}}
		}, "Owner"},
		{"an owner that has not been read", func(r *children.Request) { r.Owner.SetName("") }, "Owner.metadata.name"},
		{"no manager", func(r *children.Request) { r.Manager = "" }, "Manager"},
		{"a manager that the server would refuse", func(r *children.Request) { r.Manager = strings.Repeat("x", 129) }, "Manager: Too long"},
		{"a nil child", add(children.Child{}), "Children[1]: Desired"},
		{"a typed nil", add(children.Child{Desired: (*corev1.Pod)(nil)}), "Children[1]: Desired"},
		{"an unknown type", add(children.Child{Desired: &unknown{}}), "does not know"},
		{"unstructured without a kind", add(children.Child{Desired: &loose{}}), "it has no apiVersion or no kind"},
		{"a type with several kinds", func(r *children.Request) {
			r.Scheme, r.Children = runtime.NewScheme(), set{{Desired: &corev1.Secret{}}}
			r.Scheme.AddKnownTypes(corev1.SchemeGroupVersion, &corev1.Secret{})
			r.Scheme.AddKnownTypes(schema.GroupVersion{Group: "a.io", Version: "v1"}, &corev1.Secret{})
		}, "several kinds"},
		{"no pointer", add(children.Child{Desired: struct{ *loose }{config("d")}}), "is no pointer"},
		{"no name", add(children.Child{Desired: &corev1.Secret{}}), "metadata.name"},
		{"twice, in two forms", add(children.Child{Desired: &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "c"}}}), "is also Children[0]"},
		{"the owner itself", add(children.Child{Desired: parse("example.com/v1 App shop", inNamespace)}), "is the owner"},
		{"no namespace to give", func(r *children.Request) { r.Owner.SetNamespace("") }, "metadata.namespace"},
		{"metadata only", add(children.Child{Desired: &metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Pod"}, ObjectMeta: metav1.ObjectMeta{Name: "p"},
		}}), "cannot be written"},
		{"another controller", add(children.Child{Desired: config("d", strings.Replace(controlled, "owner-1", "x", 1))}), "another controller"},
		{"a reference on what outlives", add(children.Child{Desired: config("d", controlled), Outlive: true}), "cannot refer"},
		{"a bad option", add(children.Child{Desired: config("d"), Options: []specdiff.Option{specdiff.Ignore("[")}}), "Children[1] (ConfigMap d)"},
		{"a bad path in Once", add(children.Child{Desired: config("d"), Once: []string{"nope.x"}}), "Once: Invalid value"},
		{"a bad option beside a good Once", add(children.Child{Desired: config("d"), Once: []string{"data.a"}, Options: []specdiff.Option{specdiff.Ignore("nope")}}), "Ignore: Invalid value"},
		{"no Scheme for a typed child", func(r *children.Request) {
			r.Scheme, r.Children = nil, []children.Child{{Desired: &corev1.Secret{}}}
		}, "needs a Scheme"},
		{"a nil health rule", add(children.Child{Desired: config("d"), Health: make([]health.Option, 1)}), "Health"},
		{"a cycle", add(children.Child{Desired: cyclic}), "Widget w"},
		{"nothing to roll", add(children.Child{Desired: config("d"), RollOnConfigChange: true}), "no pod template"},
		{"a pod cannot roll", add(children.Child{Desired: parse("v1 Pod p"), RollOnConfigChange: true}), "no pod template"},
		{"a derived value without a key", add(deriving(config("d"), "", children.ConfigMap("c"))), "Derived[0]: Required"},
		{"or without a source", add(deriving(config("d"), "uri", children.Config{})), "Derived[0]: Required"},
		{"or without a function", add(children.Child{Desired: config("d"), Derived: []children.Derived{{Key: "uri", From: children.ConfigMap("c")}}}), "Derived[0]: Required"},
		{"a source that is disabled", func(r *children.Request) {
			r.Children = set{{Desired: config("c"), Disabled: true}, deriving(config("d"), "uri", children.ConfigMap("c"))}
		}, "ConfigMap c is no child"},
		{"two children that derive from each other", func(r *children.Request) {
			r.Children = set{deriving(config("c"), "uri", children.ConfigMap("d")), deriving(config("d"), "uri", children.ConfigMap("c"))}
		}, "has to be listed first"},
		{"a Keeper that no pass has made", add(children.Child{Desired: statefulSet(), Keeper: struct{ pass.Keeper }{}}), "must come from a pass"},
		{"an input in a later wave", add(children.Child{Desired: deployment("web", mounting("c")), Wave: -1, RollOnConfigChange: true}), "later wave"},
		{"a kept child that outlives", add(children.Child{Desired: config("d"), Outlive: true, Keeper: statefulset.Keeper(statefulset.Request{}, nil)}), "Keeper"},
		{"a nil in Live", live((*corev1.Pod)(nil)), "Live[0]: Invalid value: is nil"},
		{"no object in Live", live(&metav1.Status{}), "neither an object nor a list"},
		{"metadata in Live that do not say of what", live(&metav1.PartialObjectMetadata{
			TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadata"},
		}), "needs the apiVersion and kind of the object"},
		{"an unknown type in Live", live(&unknown{}), "does not know"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, false)
			s.request.Children = of(config("c"))
			tt.change(&s.request)
			result, err := children.Run(s.request, s.send)
			require.ErrorIs(t, err, pass.ErrInvalid)
			requireNotReady(t, result, pass.ReasonInvalidRequest, tt.want)
			assert.Len(t, result.Children, len(s.request.Children))
			assert.Empty(t, s.calls)
		})
	}
	_, err := children.Run(newWorld(t, false).request, nil)
	require.ErrorIs(t, err, pass.ErrInvalid)
}

func TestLiveTellsTheScopeOfACustomKind(t *testing.T) {
	s := newWorld(t, false)
	s.put(widget())
	s.put(parse("example.com/v1 Global other"))
	s.run(of(parse("example.com/v1 Widget mine"), parse("example.com/v1 Global mine", inNamespace))...)
	assert.Equal(t, "ns", s.get("Widget mine").GetNamespace())
	assert.Empty(t, s.get("Global mine").GetNamespace())
	assert.Empty(t, s.get("Global mine").GetOwnerReferences())
}

func TestASendThatOnlyRecords(t *testing.T) {
	s := newWorld(t, true)
	s.run(of(config("c"), job())...)
	r := s.request
	r.Live = []runtime.Object{s.get("ConfigMap c"), s.get("Job migrate")}
	r.Children = set{{Desired: config("c", "data: {a: 1a, b: b, c: c, d: d, e: e, f: f}")}, {Desired: job(image("b")), Recreate: true, Wave: 1}}
	var calls []string
	record := func(call pass.Call) error {
		calls = append(calls, call.Verb.String())
		return nil
	}
	result, err := children.Run(r, record)
	require.NoError(t, err)
	assert.Equal(t, []string{"Patch", "Get", "TryCreate", "Delete", "Get"}, calls)
	assert.Contains(t, result.Events[0].Message, "data.e and 1 more")

	r.Live[0] = &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: s.form(s.get("ConfigMap c")).(*corev1.ConfigMap).ObjectMeta}
	result, err = children.Run(r, record)
	require.NoError(t, err)
	requireNotReady(t, result, pass.ReasonStale, "does not show all")
}

func TestNotingARewriteIsAWriteLikeAnyOther(t *testing.T) {
	s := newWorld(t, true)
	s.webhook = func(o *loose) { o.Object = merged(o, "data: {a: theirs}").Object }
	s.refuse = func(call pass.Call) error {
		if call.Verb != pass.Patch {
			return nil
		}
		assert.Contains(t, string(call.Patch), s.get("ConfigMap c").GetUID())
		return errForbidden
	}
	result := s.writes(of(config("c")), "Create ConfigMap c", "Patch ConfigMap c")
	assert.Equal(t, health.Failed, result.Children[0].State)
	s.refuse = nil
	assert.Equal(t, children.ReasonRewritten, s.run(of(config("c"))...).Events[1].Reason)
}

func TestASecondWriteThatFailsIsNotLost(t *testing.T) {
	errTimeout := errors.New("timeout")
	for _, tt := range []struct {
		name    string
		first   error
		webhook func(*loose)
		reason  string
	}{
		{"the note of what an update did not change", nil, func(o *loose) { o.Object = merged(o, "spec: {size: 9}").Object }, pass.ReasonCallFailed},
		{"the changes beside an immutable one", errInvalid("spec.color", "is fixed"), nil, pass.ReasonCallFailed},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, false)
			s.run(of(widget())...)
			answers := []error{tt.first, errTimeout}
			s.webhook, s.refuse = tt.webhook, func(call pass.Call) (err error) {
				if call.Verb == pass.Patch {
					err, answers = answers[0], answers[1:]
				}
				return err
			}
			result, err := s.try(of(widget("spec: {size: 2, color: blue}"))...)
			require.ErrorIs(t, err, errTimeout)
			requireNotReady(t, result, tt.reason, "Widget w")
		})
	}
}

func TestAFixtureWithoutAVersionKeepsItsValuesOfOnce(t *testing.T) {
	r := newWorld(t, true).request
	r.Live = []runtime.Object{merged(secret("s", "old"), controlled)}
	r.Children = set{{Desired: secret("s", "new"), Once: []string{"data.password"}}}
	var patches string
	must(children.Run(r, func(call pass.Call) error {
		patches += string(call.Patch)
		return nil
	}))
	assert.Contains(t, patches, markKey)
	assert.NotContains(t, patches, `"data":`)
}

func TestANewSecretCarriesNoDigestOfItsValues(t *testing.T) {
	s := newWorld(t, true)
	s.run(children.Child{Desired: secret("s", "weak"), Recreate: true})
	assert.NotContains(t, s.get("Secret s").GetAnnotations(), "reconcilekit/rewritten")
}

func TestAListThatAnotherManagerSetsIsReported(t *testing.T) {
	inBothForms(t, func(t *testing.T, s *world) {
		withArgs := func(args, image string) *loose {
			return deployment("d", pods("containers: [{name: app, image: "+image+", args: ["+args+"]}]"))
		}
		s.run(of(withArgs("ours", "a"))...)
		live := s.get("Deployment d")
		must(specdiff.MergeInto(withArgs("ours", "a"), live, specdiff.Track("them")))
		s.put(live)

		changed := of(withArgs("new", "b"))
		requireNotReady(t, s.writes(changed, "Patch Deployment d"), pass.ReasonContested, `manager "them" sets`)
		requireNotReady(t, s.quiet(changed...), pass.ReasonContested, "args")
		assert.Contains(t, fmt.Sprint(s.get("Deployment d").Object["spec"]), "args:[ours] image:b")
	})
}

func TestAReferenceThatDesiredDropsIsRemoved(t *testing.T) {
	for name, options := range map[string][]specdiff.Option{
		"without options": nil, "beside any": {specdiff.Ignore("data.b")}, "under Exact": {specdiff.Exact()},
	} {
		t.Run(name, func(t *testing.T) {
			inBothForms(t, func(t *testing.T, s *world) {
				s.run(children.Child{Desired: config("c", "metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: p, uid: other}]}"), Options: options})
				all := set{{Desired: config("c"), Options: options}}
				s.writes(all, "Patch ConfigMap c")
				require.Len(t, s.get("ConfigMap c").GetOwnerReferences(), 1)
				assert.True(t, metav1.IsControlledBy(s.get("ConfigMap c"), s.request.Owner))
				s.quiet(all...)
			})
		})
	}
}

func TestATypedListNeedsNoSchemeIfItOrItsItemsStateTheKind(t *testing.T) {
	for _, tt := range []struct {
		name           string
		ofList, ofItem metav1.TypeMeta
		fault          string
	}{
		{name: "the list states it", ofList: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMapList"}},
		{name: "the items state it", ofItem: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}},
		{name: "neither does", fault: "needs a Scheme"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			s := newWorld(t, true)
			s.run(of(config("c"))...)
			item := s.form(s.get("ConfigMap c")).(*corev1.ConfigMap)
			item.TypeMeta = tt.ofItem
			r := s.request
			r.Scheme, r.Children = nil, of(config("c"))
			r.Live = []runtime.Object{&corev1.ConfigMapList{TypeMeta: tt.ofList, Items: []corev1.ConfigMap{*item}}}
			result, err := children.Run(r, func(pass.Call) error { return errors.New("a settled child costs no call") })
			if tt.fault != "" {
				require.ErrorContains(t, err, tt.fault)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, pass.ReasonReady, result.Ready.Reason)
		})
	}
}
