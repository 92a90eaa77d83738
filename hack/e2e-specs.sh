#!/usr/bin/env bash
# Runs Cluster API's own end-to-end specs against a new sandbox, and stops it. Run `make build` first.
#
# Usage: hack/e2e-specs.sh [FOCUS]
#
# FOCUS is a regular expression that selects specs by name (default: all). SPECS_AT_ONCE is how many
# run side by side (default: 4). A run that fails leaves its logs in target/e2e-specs/run.*/.
set -euo pipefail

say() { printf 'e2e-specs: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }

readonly focus=${1:-} at_once=${SPECS_AT_ONCE:-4}
(($# <= 1)) || die "usage: hack/e2e-specs.sh [FOCUS]"
[[ $at_once =~ ^[1-9][0-9]*$ ]] || die "SPECS_AT_ONCE is '$at_once': give a number from 1 up."

hack=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=hack/versions.env
source "$hack/versions.env"
target=$(realpath -m "${CARGO_TARGET_DIR:-$hack/../target}")
readonly hack target out=$target/e2e-specs
[[ -x $target/debug/sandbox ]] || die "$target/debug/sandbox is missing: run \`make build\`."

build() {
  local version
  command -v go >/dev/null || die "cannot build the specs: install Go 1.26 or later."
  version=$(go -C "$hack/cluster-api" list -m -f '{{.Version}}' sigs.k8s.io/cluster-api/test)
  [[ $version == "v$CLUSTER_API" ]] ||
    die "hack/cluster-api/go.mod names the specs of $version, and hack/versions.env names $CLUSTER_API."
  say "building the specs"
  "$hack/go.sh" build -ldflags "-s -w" -o "$out/ginkgo" github.com/onsi/ginkgo/v2/ginkgo
  "$hack/go.sh" test -c -vet=off -ldflags "-s -w" -o "$out/specs.test" ./specs
}

start_sandbox() {
  say "starting a sandbox in $dir"
  # Resyncs must fall within the time for which resource versions are watched. Without a Lease, a
  # busy machine cannot make the manager restart.
  "$target/debug/sandbox" up --dir "$dir" -- --sync-period=20s --leader-elect=false >"$dir/output" 2>&1 &
  sandbox=$!
  until [[ -f $dir/env ]]; do
    require_sandbox
    sleep 0.5
  done
}

require_sandbox() {
  kill -0 "$sandbox" 2>/dev/null || die "the sandbox has stopped:"$'\n'"$(tail -n 20 "$dir/output")"
}

# Puts the specs' flavors beside the release's own, in the repository that the sandbox installed.
add_flavors() {
  local -ra repository=("$dir"/state/clusterctl/infrastructure-azure/v*)
  local flavor
  for flavor in "$hack"/cluster-api/specs/flavors/*/; do
    "$dir/state/bin/kustomize" build --load-restrictor LoadRestrictionsNone "$flavor" \
      >"${repository[0]}/cluster-template-$(basename "$flavor").yaml"
  done
}

# The specs see only the sandbox's variables, because clusterctl would fill any other into a template.
start_specs() {
  mkdir "$dir/home"
  # This gives them a process group of their own.
  set -m
  # shellcheck disable=SC2016
  env -i HOME="$dir/home" TMPDIR="$dir/home" GOPROXY=off GOGC=250 \
    /bin/sh -c '. "$0/env" && PATH=$0/state/bin exec "$@"' "$dir" \
    "$out/ginkgo" --procs="$at_once" --focus="$focus" --fail-on-empty --timeout=2h --no-color -v --silence-skips \
    "$out/specs.test" -- -sandbox="$dir" </dev/null &
  specs=$!
  set +m
}

stop() {
  local -r status=$?
  trap '' INT TERM HUP
  # Asked politely, the specs would first delete their clusters, which end with the sandbox anyway.
  [[ -z $specs ]] || kill -KILL -- "-$specs" 2>/dev/null || true
  [[ -z $sandbox ]] || kill "$sandbox" 2>/dev/null || true
  wait 2>/dev/null
  if ((status == 0)); then rm -rf "$dir"; else say "the logs and the dumped objects are in $dir"; fi
}

mkdir -p "$out"
build
dir=$(mktemp -d "$out/run.XXXXXX") sandbox='' specs=''
trap stop EXIT
trap 'exit 130' INT TERM HUP
start_sandbox
add_flavors
start_specs
# Either may end first.
status=0
wait -n || status=$?
require_sandbox
((status == 0))
