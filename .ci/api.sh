#!/usr/bin/env bash
# Fails on a change that breaks a program written against the last release, whose API is in .ci/api. The only exceptions are
# the names in .ci/api/breaks, which CHANGELOG.md has to name too. "release" makes the present API the baseline.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."

WORK=$(mktemp -d)
trap 'rm -rf "$WORK"' EXIT
GOBIN=$WORK go install golang.org/x/exp/cmd/apidiff@v0.0.0-20261121134650-e1094eeca1b5
MODULE=$(go list -m)
fail() { printf '%s\n' "$@" >&2 && exit 1; }

if [[ ${1:-} == release ]]; then export GOFLAGS="${GOFLAGS:-} -trimpath"; fi # a baseline names its source files
for folder in . pass/controllerruntime; do
  for package in $(go -C $folder list ./... | grep -Ev "/(internal|examples)/|^$MODULE$"); do
    name=${package#"$MODULE"/}
    file=${name//\//.}.export
    [[ ${1:-} != release && ! -f .ci/api/$file ]] || (cd $folder && "$WORK/apidiff" -w "$WORK/$file" "$package")
  done
done
if [[ ${1:-} == release ]]; then
  install -m 644 "$WORK"/*.export .ci/api
  : >.ci/api/breaks
  exit
fi

for baseline in .ci/api/*.export; do
  name=$(basename "$baseline" .export)
  "$WORK/apidiff" -incompatible "$baseline" "$WORK/$name.export" | sed "s/^- /${name##*.}./"
done >"$WORK/broken"
cut -d: -f1 "$WORK/broken" | LC_ALL=C sort -u | diff .ci/api/breaks - ||
  fail "these are not the breaks in .ci/api/breaks:" "$(cat "$WORK/broken")"
while read -r name; do
  grep -qF "\`$name\`" CHANGELOG.md || fail "CHANGELOG.md does not name the break of $name"
done <.ci/api/breaks
