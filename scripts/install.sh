# shellcheck shell=bash
# Installs what is missing: Debian's packages, and programs that only tests and benchmarks need.

tools=${ADRANK_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/adrank}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "This is not Debian, so install the counterparts of these yourself: $*" >&2
    return
  fi
  local package missing=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  echo "Installing ${missing[*]}" >&2
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
    "${missing[@]}" >/dev/null
}

need_list() {
  local packages
  mapfile -t packages <"scripts/packages/$1.txt"
  need_packages "${packages[@]}"
}

# Unpacked and not installed, because the package would start a Prometheus server at every boot.
need_prometheus() {
  local folder=$tools/prometheus
  if [[ ! -x $folder/usr/bin/promtool ]] && command -v apt-get >/dev/null; then
    mkdir -p "$folder"
    as_root apt-get update -qq
    local packages=(prometheus)
    # From Debian 13, promtool is a package of its own.
    if [[ $(apt-cache show promtool 2>/dev/null) ]]; then packages+=(promtool); fi
    (cd "$folder" && apt-get download -qq -o APT::Sandbox::User=root "${packages[@]}" &&
      for file in *.deb; do dpkg -x "$file" . && rm "$file"; done)
  fi
  PATH=$folder/usr/bin:$PATH
}

# Debian has no package of Node's gRPC client.
need_node_grpc() {
  [[ -d $tools/node/node_modules/@grpc/grpc-js ]] && return
  command -v npm >/dev/null || need_packages npm
  echo "Installing @grpc/grpc-js from npm" >&2
  npm install --silent --ignore-scripts --prefix "$tools/node" @grpc/grpc-js@1.14
}

# need_conda NAME PACKAGE...: puts those conda-forge packages in $tools/NAME, and their programs at
# the end of PATH. Fails without micromamba, or if that fails.
need_conda() {
  local output folder=$tools/$1
  shift
  if [[ $(cat "$folder/.packages" 2>/dev/null) != "$*" ]]; then
    command -v micromamba >/dev/null || return 1
    echo "Installing $* from conda-forge" >&2
    # With --quiet it would not say why it failed.
    if ! output=$(micromamba create --yes --prefix "$folder" --override-channels -c conda-forge "$@" 2>&1); then
      printf '%s\nmicromamba could not install %s.\n' "$output" "$*" >&2
      return 1
    fi
    echo "$*" >"$folder/.packages"
  fi
  PATH=$PATH:$folder/bin
}

without_conda() {
  echo "Skipping $1, for lack of packages that micromamba installs." >&2
  [[ -z ${ADRANK_NO_SKIPS:-} ]]
}
