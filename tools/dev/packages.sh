# shellcheck shell=bash
# The Debian packages that each job needs, and their installation. For other scripts to source.

# shellcheck disable=SC2034
BUILD_PACKAGES=(g++ cmake ninja-build libsqlite3-dev libsqlitecpp-dev libboost-program-options-dev
  libfmt-dev nlohmann-json3-dev libcurl4-openssl-dev libcsv-dev libprotozero-dev libsnappy-dev
  libinih-dev libutf8proc-dev libncurses-dev libzstd-dev sqlite3)
TEST_PACKAGES=(libgtest-dev libgmock-dev xz-utils git make faketime tmux)
# For the tests that only root can run.
ROOT_TEST_PACKAGES=(runc busybox-static iproute2)
GUEST_PACKAGES=(qemu-system-x86 cpio sqlite3 jq curl openssl "${ROOT_TEST_PACKAGES[@]}")
# Unpacked for the guest with what they depend on, and never installed.
GUEST_ONLY_PACKAGES=(docker.io containerd containernetworking-plugins podman crun slurmd slurmctld
  slurm-client systemd dbus dbus-user-session libpam-systemd adduser)
PACKAGING_PACKAGES=(dpkg-dev file groff-base)
PORTABLE_PACKAGES=(cmake ninja-build binutils patchelf jq rpm libcsv-dev libinih-dev libprotozero-dev)
LINT_PACKAGES=(clang-format-19 shellcheck)
SANITIZER_PACKAGES=(clang-19 libclang-rt-19-dev)

# Peers for tests and benchmarks. Installed, they would each start a daemon.
UNPACKED_PEERS=(prometheus prometheus-alertmanager victoria-metrics atop)
PEER_PACKAGES=(wrk curl openssl iproute2 libzstd1)
# From conda-forge: Debian has no kubelet or kube-apiserver.
KUBERNETES_PACKAGES=(kubernetes-node=1.34 kubernetes-server=1.34 kubernetes-client=1.34 etcd)
# From conda-forge: the versions of RHEL 9 and of Ubuntu 22.04.
OLD_SQLITE_VERSIONS=(3.34 3.37)
# From conda-forge: Debian's clang-tidy also checks the libraries' headers, in thrice the time.
CLANG_TIDY_PACKAGES=(clang-tools=22.1 clang-22=22.1)

update_package_lists() {
  if ((EUID == 0)); then apt-get update -qq; else sudo apt-get update -qq; fi
}

# Installs those of its arguments that are missing, and says so first.
install_packages() {
  local missing=() package sudo=()
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian or Ubuntu; it needs your system's counterparts of: $*" >&2
    return
  fi
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "Packages are missing and there is no sudo. As root: apt-get install ${missing[*]}" >&2
      return 1
    fi
    sudo=(sudo)
  fi
  echo "Installing missing packages with ${sudo[*]:+sudo }apt-get: ${missing[*]}" >&2
  update_package_lists
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# Downloads packages into the current folder.
download_packages() { apt-get download -qq -o APT::Sandbox::User="$(id -un)" "$@"; }

# Puts the peers' programs on PATH, from build/peers.
provide_peers() {
  local folder=$PWD/build/peers package
  install_packages "${PEER_PACKAGES[@]}"
  [[ $(cat "$folder/holds" 2>/dev/null) == "${UNPACKED_PEERS[*]}" ]] || (
    echo "Unpacking ${UNPACKED_PEERS[*]} into $folder" >&2
    rm -rf "$folder"
    mkdir -p "$folder"
    cd "$folder" || exit
    download_packages "${UNPACKED_PEERS[@]}" ||
      { update_package_lists && download_packages "${UNPACKED_PEERS[@]}"; }
    for package in ./*.deb; do dpkg -x "$package" . && rm "$package"; done
    echo "${UNPACKED_PEERS[*]}" >holds
  )
  export PATH=$folder/usr/bin:$PATH
}

# install_from_conda_forge FOLDER PACKAGE...: does nothing the second time.
install_from_conda_forge() {
  local folder=$1
  shift
  [[ $(cat "$folder/holds" 2>/dev/null) != "$*" ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba first, to get these from conda-forge: $*" >&2
    return 1
  fi
  echo "Installing $* from conda-forge into $folder" >&2
  rm -rf "$folder"
  micromamba create -y --log-level error -p "$folder" -c conda-forge "$@" >/dev/null
  echo "$*" >"$folder/holds"
}

# Puts kubelet, kube-apiserver, kubectl and etcd on PATH, from build/kubernetes.
provide_kubernetes() {
  install_from_conda_forge "$PWD/build/kubernetes" "${KUBERNETES_PACKAGES[@]}"
  export PATH=$PWD/build/kubernetes/bin:$PATH
}

# Gives the tests a folder for each old SQLite, beneath build/old-sqlite.
provide_old_sqlite() {
  local version
  export HEADROOM_TEST_OLD_SQLITE=$PWD/build/old-sqlite
  for version in "${OLD_SQLITE_VERSIONS[@]}"; do
    install_from_conda_forge "$HEADROOM_TEST_OLD_SQLITE/$version" "sqlite=$version"
  done
}

# build FOLDER [CMAKE_OPTION...]: configures and builds, with Ninja and ccache where possible.
build() {
  local folder=$1 options=()
  shift
  [[ -e $folder/CMakeCache.txt ]] || ! command -v ninja >/dev/null || options+=(-G Ninja)
  ! command -v ccache >/dev/null || options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  cmake -S . -B "$folder" "${options[@]}" "$@" >/dev/null
  # shellcheck disable=SC2086
  cmake --build "$folder" --parallel "$(nproc)" ${BUILD_TARGETS:+--target $BUILD_TARGETS}
}
