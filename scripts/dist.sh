#!/bin/sh
# Builds a release in dist/: static binaries, the licences that must go with them, and checksums.
# Usage: [VERSION=v1.2.3] scripts/dist.sh [OS/ARCH...]
set -eu
cd "$(dirname "$0")/.."

[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
version=${VERSION:-$(git describe --tags --always --dirty 2>/dev/null || echo devel)}
export CGO_ENABLED=0 LC_ALL=C
rm -rf dist
mkdir dist

modules=
for target; do
	export GOOS="${target%/*}" GOARCH="${target#*/}"
	echo "building treeline $version for $target" >&2
	go build -trimpath -ldflags "-s -w -X example.com/treeline/internal/cli.release=$version" -o "dist/treeline-$GOOS-$GOARCH" ./cmd/treeline
	modules="$modules
$(go list -deps -f '{{if and .Module (not .Module.Main)}}{{.Module.Path}}@{{.Module.Version}} {{.Module.Dir}}
{{.Module.Path}}@{{.Module.Version}} {{.Dir}}{{end}}' ./cmd/treeline)"
done

# A licence lies at the root of its module, or beside a package that has another.
licences() {
	find "$1" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) ! -name '*.go' | sort
}
printf '%s\n' "$(go env GOVERSION) $(go env GOROOT)/" "$modules" | sort -u | while read -r module folder; do
	[ -n "$module" ] || continue
	if [ -z "$(licences "$folder")" ] && [ "$module" != "${last:-}" ]; then
		echo "$module has no licence file in $folder" >&2
		exit 1
	fi
	last=$module
	licences "$folder" | while read -r file; do
		printf '==== %s: %s\n\n%s\n\n' "$module" "${file##*/}" "$(cat "$file")"
	done
done >dist/THIRD-PARTY-LICENSES.txt
# Its licence file only points to the FreeType License, which asks for this line.
case $modules in *golang/freetype@*)
	echo "==== Treeline is based in part on the work of the FreeType Team, under the FreeType License." >>dist/THIRD-PARTY-LICENSES.txt
esac
cp LICENSE dist/

cd dist
if command -v sha256sum >/dev/null; then sums=$(sha256sum -- *); else sums=$(shasum -a 256 -- *); fi
echo "$sums" | tee SHA256SUMS
