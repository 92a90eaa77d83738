#!/usr/bin/env bash
# Puts the programs that the sandbox runs, at the versions of hack/versions.env, into
# ${XDG_CACHE_HOME:-~/.cache}/capz/<component>-<version>/.
#
# Usage: hack/tools.sh [kubernetes|etcd|kustomize|helm|cluster-api]...    (default: all)
#
# A program comes from the first source that has its pinned version: KUBEBUILDER_ASSETS or PATH,
# conda-forge, the project's own release. KUBERNETES_MIRROR, GITHUB_MIRROR and HELM_MIRROR redirect
# the last. Cluster API is built from its Go module.
#
# Whatever enters the cache does so by a rename, so runs may overlap or be interrupted.
set -euo pipefail

hack=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
# shellcheck source=hack/versions.env
source "$hack/versions.env"
readonly hack
readonly cache=${XDG_CACHE_HOME:-$HOME/.cache}/capz
readonly kubernetes_mirror=${KUBERNETES_MIRROR:-https://dl.k8s.io}
readonly github_mirror=${GITHUB_MIRROR:-https://github.com}
readonly helm_mirror=${HELM_MIRROR:-https://get.helm.sh}

say() { printf 'tools: %s\n' "$*" >&2; }
die() { say "$@"; exit 1; }
have() { command -v "$1" >/dev/null; }

# describe COMPONENT: sets version, programs and packages (conda-forge's names).
describe() {
  case $1 in
    kubernetes)
      version=$KUBERNETES
      programs=(kube-apiserver kube-controller-manager kubectl)
      packages=("kubernetes-server==$version" "kubernetes-client==$version")
      ;;
    etcd) version=$ETCD programs=(etcd etcdctl) packages=("etcd==$ETCD") ;;
    kustomize) version=$KUSTOMIZE programs=(kustomize) packages=("kustomize==$KUSTOMIZE") ;;
    helm) version=$HELM programs=(helm) packages=("kubernetes-helm==$HELM") ;;
  esac
}

# is_pinned FILE: whether it runs, in the empty environment that the sandbox gives it, and is $version.
is_pinned() {
  local -r file=$1
  local -a ask
  local answer
  case ${file##*/} in
    kubectl) ask=(version --client --kubeconfig=/dev/null) ;;
    etcdctl | kustomize) ask=(version) ;;
    helm) ask=(version --template '{{.Version}}') ;;
    *) ask=(--version) ;;
  esac
  [[ -x $file ]] && answer=$(env -i "$file" "${ask[@]}" 2>/dev/null) || return 1
  [[ ${answer%%$'\n'*} =~ (^|[ v])"$version"(\+conda-forge)?$ ]]
}

# Each source below leaves what it found in $stage. It may fail, or find only some programs.

from_this_machine() {
  local program file
  for program in "${missing[@]}"; do
    for file in "${KUBEBUILDER_ASSETS:+$KUBEBUILDER_ASSETS/$program}" "$(command -v "$program" || true)"; do
      if is_pinned "$file"; then
        ln -s "$(cd "${file%/*}" && pwd)/$program" "$stage/$program"
        break
      fi
    done
  done
}

from_conda_forge() {
  local client program
  for client in micromamba mamba conda; do
    have "$client" || continue
    say "installing ${packages[*]} from conda-forge"
    if ! MAMBA_ROOT_PREFIX=$work/conda CONDA_PKGS_DIRS=$work/conda/pkgs "$client" create --yes --quiet \
      --prefix "$stage/env" --override-channels --channel conda-forge "${packages[@]}" >"$stage/log" 2>&1; then
      say "$client failed: $(tail -n 5 "$stage/log")"
      return 1
    fi
    for program in "${missing[@]}"; do
      cp "$stage/env/bin/$program" "$stage/$program" || return 1
    done
    return 0
  done
}

# download URL SUMS_URL: fetches into $stage. The sums are a bare SHA-256, or lines of "sum name".
download() {
  local -r name=${1##*/}
  local -ra fetch=(curl --fail --silent --show-error --location --retry 2 --connect-timeout 20)
  local wanted found
  say "downloading $1"
  "${fetch[@]}" --output "$stage/sums" "$2" && "${fetch[@]}" --output "$stage/part" "$1" || return 1
  wanted=$(awk -v name="$name" 'NF == 1 || $2 == name || $2 == "*" name { print $1; exit }' "$stage/sums")
  found=$(sha256sum "$stage/part") || return 1
  if [[ ${found%% *} != "$wanted" ]]; then
    say "$name has SHA-256 ${found%% *}, but its release publishes ${wanted:-none}"
    return 1
  fi
  mv "$stage/part" "$stage/$name"
}

from_release() {
  local arch base name program
  have curl && [[ $(uname -s) == Linux ]] || return 1
  case $(uname -m) in
    x86_64) arch=amd64 ;;
    aarch64) arch=arm64 ;;
    *) return 1 ;;
  esac
  case $component in
    kubernetes)
      base=$kubernetes_mirror/release/v$version/bin/linux/$arch
      for program in "${missing[@]}"; do
        download "$base/$program" "$base/$program.sha256" && chmod +x "$stage/$program" || return 1
      done
      ;;
    etcd)
      base=$github_mirror/etcd-io/etcd/releases/download/v$version name=etcd-v$version-linux-$arch
      download "$base/$name.tar.gz" "$base/SHA256SUMS" &&
        tar -xzf "$stage/$name.tar.gz" -C "$stage" --no-same-owner --strip-components=1 "$name/etcd" "$name/etcdctl"
      ;;
    kustomize)
      base=$github_mirror/kubernetes-sigs/kustomize/releases/download/kustomize%2Fv$version
      name=kustomize_v${version}_linux_$arch.tar.gz
      download "$base/$name" "$base/checksums.txt" && tar -xzf "$stage/$name" -C "$stage" --no-same-owner kustomize
      ;;
    helm)
      name=helm-v$version-linux-$arch.tar.gz
      download "$helm_mirror/$name" "$helm_mirror/$name.sha256sum" &&
        tar -xzf "$stage/$name" -C "$stage" --no-same-owner --strip-components=1 "linux-$arch/helm"
      ;;
  esac
}

# provide COMPONENT: tries each source until no program is missing.
provide() {
  local -r component=$1
  local version home stage source program
  local -a programs packages missing=() left
  describe "$component"
  home=$cache/$component-$version
  mkdir -p "$home"
  for program in "${programs[@]}"; do
    is_pinned "$home/$program" || missing+=("$program")
  done
  for source in from_this_machine from_conda_forge from_release; do
    ((${#missing[@]})) || return 0
    stage=$(mktemp -d "$work/stage.XXXXXX")
    "$source" || true
    left=()
    for program in "${missing[@]}"; do
      if is_pinned "$stage/$program"; then mv -f "$stage/$program" "$home/$program"; else left+=("$program"); fi
    done
    missing=(${left[@]+"${left[@]}"})
  done
  ((${#missing[@]} == 0)) || die "cannot get ${missing[*]} at version $version." \
    "Put that version on PATH, or install micromamba or conda (for conda-forge's ${packages[*]})," \
    "or install curl and allow it to reach the project's release downloads."
}

# build_provider PACKAGE PROVIDER COMPONENTS_FILE: a manager, and its release as clusterctl reads it.
build_provider() {
  local -r release=$stage/repository/$2/v$CLUSTER_API
  go_build "$1" "$2"
  mkdir -p "$release"
  "$cache/kustomize-$KUSTOMIZE/kustomize" build "$module/$1/config/default" >"$release/$3"
  cat "$module/metadata.yaml" >"$release/metadata.yaml"
}

# go_build PACKAGE OUTPUT. A plain build would not know its own version.
go_build() {
  local -r stamp="-X sigs.k8s.io/cluster-api/version"
  local major minor
  IFS=. read -r major minor _ <<<"$CLUSTER_API"
  "$hack/go.sh" build -o "$stage/$2" \
    -ldflags "-s -w $stamp.gitVersion=v$CLUSTER_API $stamp.gitMajor=$major $stamp.gitMinor=$minor" \
    "sigs.k8s.io/cluster-api/$1"
}

provide_cluster_api() {
  local -r home=$cache/cluster-api-$CLUSTER_API stage=$work/cluster-api-$CLUSTER_API
  local module
  [[ -d $home ]] && return 0
  have go || die "cannot build Cluster API $CLUSTER_API: install Go 1.26 or later."
  provide kustomize
  say "building Cluster API $CLUSTER_API, which takes a few minutes, once"
  go -C "$hack/cluster-api" mod download sigs.k8s.io/cluster-api ||
    die "cannot fetch Cluster API's Go module: it takes Go 1.26 or later, and a module proxy within reach."
  module=$(go -C "$hack/cluster-api" list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)
  [[ $module == *"@v$CLUSTER_API" ]] || die "hack/cluster-api/go.mod and hack/versions.env name different versions."
  build_provider core cluster-api core-components.yaml
  build_provider bootstrap/kubeadm bootstrap-kubeadm bootstrap-components.yaml
  build_provider controlplane/kubeadm control-plane-kubeadm control-plane-components.yaml
  go_build cmd/clusterctl clusterctl
  # This fails, harmlessly, if another run has finished first.
  mv "$stage" "$cache/" 2>/dev/null || [[ -d $home ]] || die "cannot write $home."
}

(($#)) || set -- kubernetes etcd kustomize helm cluster-api
mkdir -p "$cache"
# The lock only saves overlapping runs from doing the same work.
if have flock; then
  exec 9>"$cache/lock"
  flock --nonblock 9 || { say "waiting for another run" && flock 9; }
fi
work=$(mktemp -d "$cache/work.XXXXXX")
trap 'rm -rf "$work"' EXIT

for wanted in "$@"; do
  case $wanted in
    kubernetes | etcd | kustomize | helm) provide "$wanted" ;;
    cluster-api) provide_cluster_api ;;
    *) die "unknown component '$wanted': choose from kubernetes, etcd, kustomize, helm and cluster-api." ;;
  esac
done
