#!/usr/bin/env bash
# The first step of action.yml. At the tag of a release it installs that. At any other reference, such as a commit, only
# the source can be trusted, so it gives the output "key", under which the program that is built from it is cached.
set -eo pipefail

source=$(dirname "${BASH_SOURCE[0]}")/..
bin=$RUNNER_TEMP/flate/bin
echo "$bin" >>"$GITHUB_PATH"
if [[ $REF =~ ^v[0-9]+\.[0-9]+\.[0-9]+$ ]]; then
  exec sh "$source/bot/install.sh" "$SERVER/$REPOSITORY/releases/download/$REF" "$bin"
fi

hash=(sha256sum)
command -v sha256sum >/dev/null || hash=(shasum -a 256)
cd "$source"
sum=$(find go.mod go.sum ./*.go cmd internal -type f -exec "${hash[@]}" {} + | LC_ALL=C sort | "${hash[@]}")
echo "key=flate-program-$RUNNER_OS-$RUNNER_ARCH-${sum%% *}" >>"$GITHUB_OUTPUT"
