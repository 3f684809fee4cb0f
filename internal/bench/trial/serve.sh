#!/usr/bin/env bash
# Serves SmolLM2-1.7B-Instruct with llama-server on the given port, after installing what is missing.
set -euo pipefail
here=$(dirname "$0")
tools=${XDG_CACHE_HOME:-$HOME/.cache}/autoclaw-ci
"$here/install.sh"

# Huge pages and drafts from repeated text only make it faster.
export GLIBC_TUNABLES=glibc.malloc.hugetlb=1
exec "$tools/llama-server-native" --model "$tools/smollm2-q4_0.gguf" --alias smollm2 --host 127.0.0.1 --port "$1" \
  --jinja --chat-template-file "$here/smollm2.jinja" --parallel 2 --ctx-size 8192 --temp 0 --n-predict 160 \
  --cache-reuse 256 \
  --spec-type ngram-mod --spec-ngram-mod-n-match 6 --spec-ngram-mod-n-min 2 --spec-ngram-mod-n-max 11
