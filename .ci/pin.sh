#!/usr/bin/env bash
# Makes pass/controllerruntime require the root module as it is at HEAD. Its replace serves only inside this checkout, so
# this is the version that its users get. Run it after a commit that changes the root module, and commit the result.
set -euo pipefail
cd "$(dirname "$(realpath "$0")")/.."

VERSION=v0.0.0-$(TZ=UTC git show -s --format=%cd --date=format-local:%Y%m%d%H%M%S HEAD)-$(git rev-parse HEAD | cut -c -12)
go -C pass/controllerruntime mod edit -require "$(go list -m)@$VERSION"
