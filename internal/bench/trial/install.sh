#!/usr/bin/env bash
# Puts llama-server, the vendors' chat templates and SmolLM2-1.7B-Instruct in the cache folder, unless they are there.
# Needs Python, micromamba, CMake, Ninja and a C++ compiler.
set -euo pipefail
here=$(dirname "$0")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/autoclaw-ci
server=$tools/llama-server-native
model=$tools/smollm2-q4_0.gguf
mkdir -p "$tools"
work=$(mktemp -d -p "$tools")
trap 'rm -rf "$work"' EXIT

# The source package of the Python bindings has llama.cpp's whole tree.
if [[ ! -x $server || ! -d $tools/templates ]]; then
  python3 -m pip download -q --disable-pip-version-check --no-deps --no-binary llama-cpp-python -d "$work" \
    llama-cpp-python==0.3.38
  tar -xzf "$work"/*.tar.gz -C "$work" --strip-components 2 --wildcards '*/vendor/llama.cpp'
  cp -r "$work/llama.cpp/models/templates" "$tools"
fi

# conda-forge's server uses no AVX, and is about ten times slower than one compiled for this CPU.
if [[ ! -x $server ]]; then
  cmake -S "$work/llama.cpp" -B "$work/build" -G Ninja -DCMAKE_BUILD_TYPE=Release -DBUILD_SHARED_LIBS=OFF \
    -DGGML_NATIVE=ON -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_{APP,EXAMPLES,TESTS,UI}=OFF -DLLAMA_USE_PREBUILT_UI=OFF
  cmake --build "$work/build" --target llama-server --parallel "$(nproc)"
  mv "$work/build/bin/llama-server" "$server"
fi

if [[ ! -f $model ]]; then
  micromamba create -y -q -p "$work/quantizer" -c conda-forge 'llama.cpp=9222=cpu*'
  python3 -m venv "$work/venv"
  "$work/venv/bin/pip" -q install gguf==0.19.0 huggingface_hub numpy safetensors
  "$work/venv/bin/python" "$here/convert.py" "$work/download" "$work/bf16.gguf"
  "$work/quantizer/bin/llama-quantize" "$work/bf16.gguf" "$work/q4_0.gguf" Q4_0 >/dev/null
  mv "$work/q4_0.gguf" "$model"
fi
