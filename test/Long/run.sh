#!/bin/bash
# The tests that are too long for CI: run.sh BUILD [PART]...
# The parts are random, scaling, sanitizers, fuzz and mutants; by default all run.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
source=$here/../..
build=$(realpath "$1")
shift

# MLIR's archives are not instrumented, so they never unpoison what the
# allocators and containers in its headers poison.
export ASAN_OPTIONS=allow_user_poisoning=0:detect_container_overflow=0:allocator_may_return_null=1
export UBSAN_OPTIONS=print_stacktrace=1

# configure_sanitized FOLDER [FLAGS]: a build under ASan and UBSan.
configure_sanitized() {
  cmake -S "$source" -B "$1" -G Ninja -C "$source/cmake/Defaults.cmake" -DCMAKE_BUILD_TYPE=None \
    -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -fsanitize=address,undefined -fno-sanitize-recover=all ${2-} ${CXXFLAGS-}"
}

random() {
  "$build/bin/fuser-random" --count 20000 --reach-all -o "$build/random-failures"
  FUSER_BUILD_DIR=$build pytest -s "$source/test/Accuracy/test_exact_results.py" --random-models 5000
}

scaling() {
  python3 "$here/scaling.py" "$build/bin/fuser"
}

sanitizers() {
  local tree=$build/sanitized
  configure_sanitized "$tree"
  local units
  mapfile -t units < <(basename -s .cpp "$source"/test/Unit/*.cpp)
  cmake --build "$tree" --target fuser fuser-opt fuser-check-rules fuser-random "${units[@]}"
  # The stock mlir-opt cannot load a sanitized plugin. Other random models follow.
  lit -sv "$tree/test" --filter-out='Conversion/(pipeline|mixed-function)|Random/'
  for unit in "${units[@]}"; do
    "$tree/test/Unit/$unit" --gtest_brief=1
  done
  FUSER_BUILD_DIR=$tree pytest "$source/test/Accuracy"
  "$tree/bin/fuser-random" --seed 100000 --count 1000 -o "$build/random-failures"
}

fuzz() {
  local tree=$build/fuzz
  configure_sanitized "$tree" -fsanitize=fuzzer-no-link
  cmake --build "$tree" --target fuzz-import fuzz-safetensors
  python3 "$here/write_seeds.py" "$tree/corpus"
  local fuzzers=()
  for target in import safetensors; do
    "$tree/bin/fuzz-$target" "$tree/corpus/$target" -dict="$tree/corpus/$target.dict" \
      -max_total_time=1200 -timeout=60 -max_len=2048 -artifact_prefix="$tree/" &
    fuzzers+=($!)
  done
  for fuzzer in "${fuzzers[@]}"; do
    wait "$fuzzer"
  done
}

mutants() {
  python3 "$here/mutate_rules.py" "$build"
}

[ $# -gt 0 ] || set -- random scaling sanitizers fuzz mutants
for part; do
  case $part in
    random | scaling | sanitizers | fuzz | mutants) "$part" ;;
    *) echo "run.sh: unknown part '$part'" >&2 && exit 2 ;;
  esac
done
