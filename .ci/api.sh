#!/usr/bin/env bash
# Fails on a change that breaks a program written against the baseline in .ci/api. "update" writes the baseline.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."

BIN=$(mktemp -d)
trap 'rm -rf "$BIN"' EXIT
GOBIN=$BIN go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
MODULE=$(go list -m)

if [[ ${1:-} == update ]]; then
  mkdir -p .ci/api
  for package in $(go list ./... | grep -Ev "/(internal|examples)/|^$MODULE$"); do
    name=${package#"$MODULE"/}
    GOFLAGS=-trimpath "$BIN/apidiff" -w ".ci/api/${name//\//.}.export" "$package"
  done
fi

for baseline in .ci/api/*.export; do
  name=$(basename "$baseline" .export)
  broken=$("$BIN/apidiff" -incompatible "$baseline" "$MODULE/${name//.//}")
  [[ -z $broken ]] || { printf '%s\n%s\n' "incompatible changes in $name:" "$broken" && exit 1; }
done
