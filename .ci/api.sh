#!/usr/bin/env bash
# Fails on a change that breaks a program written against a baseline in .ci/api: the first release, or main.
# It also fails if main's baseline lacks a new name. "update" adds those, once nothing is broken.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
GOBIN=$WORK go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
MODULE=$(go list -m)
fail() { printf '%s\n' "$@" >&2 && exit 1; }

if [[ ${1:-} == update ]]; then export GOFLAGS="${GOFLAGS:-} -trimpath"; fi # a baseline names its source files
for package in $(go list ./... | grep -Ev "/(internal|examples)/|^$MODULE$"); do
  name=${package#"$MODULE"/}
  "$WORK/apidiff" -w "$WORK/${name//\//.}.export" "$package"
done

for baseline in .ci/api/*/*.export; do
  current=$WORK/$(basename "$baseline")
  [[ -f $current ]] || fail "the package of $baseline is gone"
  broken=$("$WORK/apidiff" -incompatible "$baseline" "$current")
  [[ -z $broken ]] || fail "incompatible with $baseline:" "$broken"
done

for current in "$WORK"/*.export; do
  baseline=.ci/api/main/$(basename "$current")
  added="the whole package"
  [[ ! -f $baseline ]] || added=$("$WORK/apidiff" "$baseline" "$current")
  [[ -n $added ]] || continue
  [[ ${1:-} == update ]] || fail "$baseline lacks:" "$added" "These names stay for good. If they are right, run .ci/api.sh update."
  install -D -m 644 "$current" "$baseline"
done
