#!/usr/bin/env bash
# Gets the library as users do, from modules outside the checkout, and checks what comes with it.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."

MODULE=$(go list -m)
WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
fail() { echo "install: $*" >&2 && exit 1; }

# A repository of its own: the history, with uncommitted work as one more commit.
snapshot() {
  git -C "$WORK/clone" add -A
  git -C "$WORK/clone" -c user.name=ci -c user.email=ci@example.com commit -q --allow-empty -m snapshot
}
git init -q -b main "$WORK/clone"
if [[ -e .git && $(git rev-parse --is-shallow-repository) == false ]]; then
  git -C "$WORK/clone" fetch -q "$PWD" HEAD
  git -C "$WORK/clone" update-ref refs/heads/main FETCH_HEAD
  has_history=true
fi
tar --exclude ./.git -cf - . | tar -xf - -C "$WORK/clone"
snapshot
if [[ -z ${has_history:-} ]]; then # the commit that is pinned cannot be had
  "$WORK/clone/.ci/pin.sh"
  snapshot
fi
COMMIT=$(git -C "$WORK/clone" rev-parse --short=12 HEAD)

VERSION=v0.0.0-20260101000000-$COMMIT
PROXY=$WORK/proxy/$MODULE/@v
mkdir -p "$PROXY"
cp go.mod "$PROXY/$VERSION.mod"
echo "{\"Version\":\"$VERSION\"}" >"$PROXY/$VERSION.info"
git -C "$WORK/clone" archive --format zip --prefix "$MODULE@$VERSION/" -o "$PROXY/$VERSION.zip" HEAD . ':!internal/e2e' ':!examples/operator' ':!pass/controllerruntime'

with_git() {
  GOPRIVATE=$MODULE GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$WORK/clone.insteadOf" GIT_CONFIG_VALUE_0="https://$MODULE" "$@"
}

from_git() { with_git go get "$MODULE@$COMMIT"; }

from_clone() { go mod edit -require "$MODULE@v0.0.0" -replace "$MODULE=$WORK/clone"; }

from_zip() { GONOSUMDB=$MODULE GOPROXY="file://$WORK/proxy,$(go env GOPROXY)" go get "$MODULE@$VERSION"; }

new_module() {
  mkdir "$WORK/$1"
  cd "$WORK/$1"
  go mod init "example.com/$1" 2>/dev/null
}

for source in from_git from_clone from_zip; do
  new_module "$source"
  find "$WORK/clone/examples/tour" -name '*.go' ! -name '*_test.go' -exec cp {} . \;
  "$source"
  GONOSUMDB=$MODULE go mod tidy
  go run . | grep 'Matches: true' >/dev/null || fail "the tour does not run $source"
  go list -m all >modules
  if grep -E 'client-go|controller-runtime' modules; then fail "a client comes with the library"; fi
done

k8s_versions() { go list -m all | grep -E '^(sigs\.)?k8s\.io/'; }

WIRING=$MODULE/pass/controllerruntime
PINNED=$(sed -n "s|^\s*$MODULE v.*-\([0-9a-f]\{12\}\)$|\1|p" "$WORK/clone/pass/controllerruntime/go.mod")
git -C "$WORK/clone" merge-base --is-ancestor "$PINNED" HEAD || fail "$WIRING requires no commit of this history. Run .ci/pin.sh."
git -C "$WORK/clone" diff --quiet "$PINNED" HEAD -- go.mod '*.go' ':!*_test.go' ':!examples' ':!internal/e2e' ':!internal/dev' ':!pass/controllerruntime' ||
  echo "install: the root module has changed since $PINNED, which users of $WIRING get. Run .ci/pin.sh before a release." >&2

for runtime in v0.23.3 v0.25.3; do
  new_module "operator-$runtime"
  printf 'package main\n\nimport _ "sigs.k8s.io/controller-runtime"\n\nfunc main() {}\n' >main.go
  go get "sigs.k8s.io/controller-runtime@$runtime"
  k8s_versions >before
  from_zip
  k8s_versions | diff before - || fail "the library changes the k8s.io versions of an operator on controller-runtime $runtime"

  # The guide's controller and its test, with the root module that the wiring itself requires.
  new_module "controller-$runtime"
  cp -r "$WORK/clone/pass/controllerruntime/examples/app/." .
  sed -i "s|$WIRING/examples/app|example.com/controller-$runtime|" controller/*.go
  go get "sigs.k8s.io/controller-runtime@$runtime"
  k8s_versions >before
  with_git go get "$WIRING@$COMMIT"
  with_git k8s_versions | diff before - || fail "the wiring changes the k8s.io versions of an operator on controller-runtime $runtime"
  with_git go mod tidy
  if with_git go list -m all | grep '=>'; then fail "a replace has taken effect"; fi
  [[ $(with_git go list -m -f '{{.Version}}' "$MODULE") == *-$PINNED ]] || fail "the root module is not the one that is pinned"
  go test ./... || fail "a controller on the wiring fails with controller-runtime $runtime. If the root module is too old, run .ci/pin.sh."
done
