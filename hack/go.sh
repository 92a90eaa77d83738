#!/usr/bin/env bash
# Runs `go build`, `go test` or `go vet` in the module hack/cluster-api. Every caller gets the same
# compiler flags, so Kubernetes' and Cluster API's packages are compiled only once.
#
# Usage: hack/go.sh COMMAND [ARGUMENT]...
set -euo pipefail

# A plain build would spend much of its time on collecting garbage, on inlining, and on debug
# information that the linker drops. Some of Cluster API's specs exist only under the tag.
CGO_ENABLED=0 GOGC=400 exec go -C "$(dirname "${BASH_SOURCE[0]}")/cluster-api" \
  "${1:?usage: hack/go.sh COMMAND [ARGUMENT]...}" -trimpath -gcflags="all=-dwarf=false -l" -tags e2e "${@:2}"
