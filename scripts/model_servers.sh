#!/usr/bin/env bash
# Installs the real servers that tests/remote runs against: llama-server with three small models, and Triton.
# Only what is missing is installed, into TWOFOLD_MODEL_SERVERS. It needs Linux, micromamba and uv.
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
home=${TWOFOLD_MODEL_SERVERS:-${XDG_CACHE_HOME:-$HOME/.cache}/twofold-model-servers}
mkdir -p "$home"
cd "$home"

# A part counts as installed only once its step has finished.
once() {
  [ -e "$1.done" ] && return
  echo "Installing $1 in $home" >&2
  rm -rf "$1"
  "install_$1"
  touch "$1.done"
}

install_llama() {
  micromamba create --quiet --yes --prefix "$PWD/llama" --override-channels -c conda-forge 'llama.cpp=*=cpu*'
}

install_gguf() {
  uv run --quiet --no-project --python 3.11 --with gguf,huggingface-hub,ml-dtypes,safetensors \
    python "$scripts/model_servers_gguf.py" gguf
}

install_triton() {
  uv venv --quiet --no-project --python 3.11 triton
  uv pip install --quiet --python triton/bin/python 'nvidia-pytriton==0.7.0'
}

once llama
once gguf
once triton
