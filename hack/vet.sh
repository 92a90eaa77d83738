#!/bin/sh
# A tool for `go vet -vettool` that checks only the packages that were named. Plain `go vet` also
# analyses each dependency, which here is most of Kubernetes, and costs over a minute.
case $* in
  *.cfg)
    for config; do :; done
    if grep -q '"VetxOnly": true' "$config"; then exit 0; fi
    ;;
  # Go caches results under this answer, and must not mix ours with those of a plain run.
  -V=full) echo "$(go tool vet -V=full) without dependencies" && exit 0 ;;
esac
exec go tool vet "$@"
