#!/usr/bin/env bash
# Usage: bundle.sh BUILD
#
# Packs the GPU tests and the benchmark into BUILD/gpu-bundle.tar.gz, for a host
# with CUDA, PyTorch, safetensors, pytest and pytest-xdist, but no LLVM.
set -euo pipefail

build=$(realpath "$1")
bundle=$build/gpu-bundle
cd "$(dirname "$0")/../.."

rm -rf "$bundle"
mkdir -p "$bundle"/build/{bin,test/Gpu}
cp -r --parents examples pyproject.toml test/{conftest.py,Accuracy,Gpu,Inputs} \
  test/Long/huge_product.py tools/benchmark "$bundle"
for program in bin/{fuser,fuser-random} test/Gpu/{exercise,RuntimeTest}; do
  strip -o "$bundle/build/$program" "$build/$program"
done
tar -czf "$bundle.tar.gz" --exclude=__pycache__ -C "$build" gpu-bundle

bytes=$(stat -c %s "$bundle.tar.gz")
echo "$bundle.tar.gz: $bytes bytes"
((bytes < 40 << 20))
