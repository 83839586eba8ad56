#!/bin/sh
# install.sh URL DIR puts flate in DIR, from the release whose files lie at URL.
set -eu
url=$1 dir=$2

os=$(uname -s | tr '[:upper:]' '[:lower:]')
case $(uname -m) in
  x86_64 | amd64) arch=amd64 ;;
  aarch64 | arm64) arch=arm64 ;;
  *) arch=$(uname -m) ;;
esac

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
curl -fsSL --retry 3 -o "$work/checksums.txt" "$url/checksums.txt"
if ! line=$(grep "_${os}_${arch}\.tar\.gz\$" "$work/checksums.txt"); then
  echo "error: $url has no archive for $os on $arch" >&2
  exit 1
fi
curl -fsSL --retry 3 -o "$work/archive" "$url/${line##* }"
sum=$(sha256sum "$work/archive" 2>/dev/null || shasum -a 256 "$work/archive")
if [ "${sum%% *}" != "${line%% *}" ]; then
  echo "error: ${line##* } does not match its checksum" >&2
  exit 1
fi
tar -xzf "$work/archive" -C "$work"
mkdir -p "$dir"
mv "$(find "$work" -type f -name flate)" "$dir/flate"
