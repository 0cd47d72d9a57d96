# shellcheck shell=bash disable=SC2154  # root and build come from setup.sh
# Builds with Clang's sanitizers, in folders under build/.

# build_sanitized FOLDER SANITIZERS TARGET...
build_sanitized() {
  need_packages clang libclang-rt-dev libgtest-dev libgmock-dev
  CC=clang CXX=clang++ cmake -S "$root" -B "$build/$1" -G Ninja --log-level=WARNING \
    -DCMAKE_BUILD_TYPE=Debug -DSLUICE_TESTS=ON -DSLUICE_CUDA=OFF -DSLUICE_FPGA=OFF \
    -DCMAKE_CXX_FLAGS_DEBUG="-O1 -gline-tables-only -fsanitize=$2 -fno-sanitize-recover=all"
  cmake --build "$build/$1" --parallel "$(nproc)" --target "${@:3}"
}

# The tests and the fuzzer share their objects.
build_for_addresses() { build_sanitized fuzz address,undefined,fuzzer-no-link "$@"; }
