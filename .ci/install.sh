# Functions that install what is missing, for the scripts beside this file. All but apt's take a folder in $tools first.
# shellcheck shell=bash disable=SC2154

apt_install() {
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=300 install -y -qq "${missing[@]}" >/dev/null
}

# This also puts the programs at the end of PATH.
conda_install() {
  local dir=$tools/$1
  shift
  [[ -d $dir/bin ]] || micromamba create -y -q -p "$dir" -c conda-forge "$@" >/dev/null
  PATH=$PATH:$dir/bin
}

npm_install() {
  local dir=$tools/$1
  shift
  [[ -d $dir/node_modules ]] || npm install --silent --no-audit --no-fund --prefix "$dir" "$@"
}

pip_install() {
  local dir=$tools/$1
  shift
  [[ -e $dir/installed ]] && return
  python3 -m venv "$dir"
  "$dir/bin/pip" install -q --no-compile --disable-pip-version-check "$@"
  touch "$dir/installed"
}
