# Sourced by the other scripts: moves to the top of the tree, installs packages and drives CMake.
# shellcheck shell=bash

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit 3

# shellcheck disable=SC2034 # for the scripts that source this
readonly BUILD_PACKAGES=(
  g++ cmake ninja-build ccache pkg-config
  libarchive-dev libboost-dev libcli11-dev libcpp-httplib-dev libdpdk-dev libfmt-dev libhwy-dev
  libibverbs-dev libisal-dev libjemalloc-dev libjs-chart.js libnl-route-3-dev libprotobuf-dev
  librdmacm-dev libspdlog-dev libyaml-cpp-dev libyaml-dev nlohmann-json3-dev protobuf-compiler
)
# shellcheck disable=SC2034
readonly PACKAGING_PACKAGES=(dpkg-dev file)
JOBS=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# As for `weft`, status 3 means that the machine lacks something.
machine_lacks() {
  printf '%s\n' "$@" >&2
  exit 3
}

cannot_install() {
  local reason=$1
  shift
  machine_lacks "Cannot install the missing packages: $reason. As root on Debian 12, run" \
    "  apt-get update && apt-get install --no-install-recommends $*"
}

# Needs neither root nor a network when all of the packages are there.
install_missing() {
  local package missing=() as_root=()
  command -v dpkg-query >/dev/null || cannot_install "this is not a Debian system" "$@"
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) != *[ih]i\ * ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || cannot_install "you are not root and have no sudo" "${missing[@]}"
    as_root=(sudo)
  fi
  echo "Installing ${missing[*]}" >&2
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get -qq -o DPkg::Lock::Timeout=120 -o Dpkg::Use-Pty=0 -o Acquire::Retries=3)
  # One unreachable source fails the update, yet the others may have all that is needed.
  "${apt[@]}" update >&2 || true
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >&2 ||
    cannot_install "${as_root[*]:+sudo or }apt-get failed" "${missing[@]}"
}

# configure DIRECTORY [CMAKE_OPTION...]
configure() {
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=Release "${@:2}"
}

# compile DIRECTORY [TARGET...]
compile() {
  ninja -C "$1" -j "$JOBS" "${@:2}"
}
