#!/usr/bin/env bash
# Usage: install-missing.sh VENV {build|test|lint|wheel|cuda|older-nvrtc}...
#
# Installs what each group needs and lacks: programs from Debian, and the group
# of that name in pyproject.toml into the virtual environment VENV. If MLIR_DIR
# names an MLIR other than Debian's, the programs are left to the user.
set -euo pipefail

venv=$1
shift

debian=()
groups=()
needs_cuda=false
needs_older_nvrtc=false
for group in "$@"; do
  case $group in
  build)
    debian+=(ca-certificates ccache clang-22 cmake g++ git libgmock-dev libgtest-dev
      libmlir-22-dev lld-22 llvm-22-dev llvm-22-tools mlir-22-tools ninja-build
      nlohmann-json3-dev)
    continue
    ;;
  lint) debian+=(clang-format-22 clang-tidy-22) ;;&
  test | lint) groups+=("--group=$group") ;;
  cuda) needs_cuda=true ;;
  older-nvrtc) needs_older_nvrtc=true ;;
  esac
  debian+=(python3-dev python3-venv)
done

if [[ ${MLIR_DIR:-/usr/lib/llvm-22/} == /usr/lib/llvm-22/* ]]; then
  if ! command -v apt-get >/dev/null; then
    echo "error: this is not Debian; set MLIR_DIR to an MLIR 22's lib/cmake/mlir" >&2
    exit 1
  fi
  missing=()
  for package in "${debian[@]}"; do
    [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  if ((${#missing[@]})); then
    echo "Installing ${missing[*]}"
    apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --no-install-recommends "${missing[@]}"
  fi
fi

[[ $* != build ]] || exit 0

# The environment sees the system's packages, so that an installed PyTorch is
# not downloaded again. pip fetches nothing that is already there.
[[ -x $venv/bin/pip ]] || python3 -m venv --system-site-packages "$venv"
"$venv/bin/pip" install --quiet "pip>=25.1"
((${#groups[@]} == 0)) || "$venv/bin/pip" install --quiet "${groups[@]}"

# In a folder of its own, it cannot displace the one that PyTorch brings.
if $needs_older_nvrtc && [[ ! -e $venv/older-nvrtc/nvidia ]]; then
  "$venv/bin/pip" install --quiet --no-warn-conflicts --upgrade --group=older-nvrtc \
    --target "$venv/older-nvrtc"
fi

if $needs_cuda && [[ ! -e $venv/cuda ]]; then
  # In a folder of their own, the wheels make one whole toolkit.
  "$venv/bin/pip" install --quiet --no-warn-conflicts --upgrade --group=cuda \
    --target "$venv/cuda-wheels"
  # They lack the unversioned names that the linker looks for.
  for library in cudart cublasLt; do
    ln -sf "lib$library.so.13" "$venv/cuda-wheels/nvidia/cu13/lib/lib$library.so"
  done
  ln -s cuda-wheels/nvidia/cu13 "$venv/cuda"
fi
