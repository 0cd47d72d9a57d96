# shellcheck shell=bash
# Shared by the scripts: installs what is missing, configures and builds.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
build=$root/build

say() { printf '%s\n' "$*" >&2; }
die() { say "${0##*/}: $*"; exit 1; }

# Prints the comment at the top of the calling script.
usage() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# Installs those of the named Debian packages that are missing.
need_packages() {
  if ! command -v apt-get >/dev/null; then
    say "This system has no apt, so nothing is installed. If a later step fails, install"
    say "your system's equivalents of these Debian packages: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null ||
      die "packages are missing. As root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "Installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq
    -o DPkg::Lock::Timeout=120)
  "${apt[@]}" update || say "Could not update the package lists; trying with those at hand."
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null ||
    die "could not install: ${missing[*]}"
}

need_product_packages() {
  local packages=(cmake ninja-build g++ pkg-config libhwloc-dev libcli11-dev
    libfmt-dev nlohmann-json3-dev libisal-dev libzfp-dev python3)
  # An MPI that is already there is the one that the user's programs run on.
  command -v mpicc >/dev/null || packages+=(openmpi-bin libopenmpi-dev)
  need_packages "${packages[@]}"
}

need_test_packages() {
  need_packages openmpi-bin libopenmpi-dev mpich libmpich-dev gfortran python3 python3-mpi4py \
    python3-numpy libgtest-dev libgmock-dev iproute2 verilator libxrt-dev uuid-dev \
    libhdf5-openmpi-dev hdf5-tools netcdf-bin python3-h5py libpnetcdf-dev libucx-dev libfabric-dev
  need_packages libhdf5-dev python3-matplotlib python3-netcdf4 python3-venv python3-zarr
  need_packages dpkg-dev environment-modules libfuse3-dev mandoc zsh
  need_transfer_servers
  need_globus_sdks
}

# The tests start these servers themselves, in a namespace. Installing one would also start it for
# the whole machine, now and at every boot, so a missing one is only unpacked in the build folder.
need_transfer_servers() {
  need_packages openssh-client openssl globus-gass-copy-progs libwrap0 libglobus-gridftp-server6
  local servers=$build/test-servers pair
  for pair in sshd:openssh-server globus-gridftp-server:globus-gridftp-server-progs; do
    [[ -x /usr/sbin/${pair%:*} || -x $servers/usr/sbin/${pair%:*} ]] ||
      unpack_package "${pair#*:}" "$servers"
  done
}

need_globus_sdks() {
  local pins=$root/tests/python/globus-packages.txt
  if ! cmp -s "$pins" "$build/test-packages/pins.txt"; then
    need_packages python3-pip
    say "Installing the Globus SDKs with pip into $build/test-packages"
    rm -rf "$build/test-packages"
    "$(PATH=/usr/bin:$PATH command -v python3)" -m pip install --quiet --no-warn-conflicts \
      --disable-pip-version-check --target "$build/test-packages" -r "$pins"
    cp "$pins" "$build/test-packages/pins.txt"
  fi
}

# unpack_package NAME FOLDER
unpack_package() {
  command -v apt-get >/dev/null || return 0
  mkdir -p "$2"
  (cd "$2" && apt-get -qq download "$1" && dpkg -x "$1"_*.deb . && rm "$1"_*.deb) ||
    die "could not download $1"
}

# Puts the pinned linters on PATH, from a virtual environment in the checkout.
need_linters() {
  local venv=$root/.venv pins=$root/scripts/lib/linters.txt
  if ! cmp -s "$pins" "$venv/linters.txt"; then
    need_packages git python3 python3-venv
    say "Installing the linters with pip into $venv"
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install --quiet --no-compile --disable-pip-version-check -r "$pins"
    cp "$pins" "$venv/linters.txt"
  fi
  PATH=$venv/bin:$PATH
}

# configure [CMAKE OPTIONS]. A build folder that exists keeps its generator.
configure() {
  local generator=()
  if [[ ! -f $build/CMakeCache.txt ]] && command -v ninja >/dev/null; then
    generator=(-G Ninja)
  fi
  cmake -S "$root" -B "$build" "${generator[@]}" "$@"
}

compile() { cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}"; }

# Brings the build up to date. A build folder that exists keeps its options.
build_product() {
  need_product_packages
  say "Building in $build"
  configure --log-level=WARNING
  compile
}
