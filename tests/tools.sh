# shellcheck shell=bash
# Set-up that the test scripts share. Source it. Each function installs only what is missing.

SEALPOST_CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/sealpost

export DO_NOT_TRACK=1 NEXT_TELEMETRY_DISABLED=1 DENO_NO_UPDATE_CHECK=1
export WRANGLER_SEND_METRICS=false WRANGLER_SEND_ERROR_REPORTS=false WRANGLER_HIDE_BANNER=true
export npm_config_update_notifier=false npm_config_audit=false npm_config_fund=false

# need_packages FOLDER: runs `npm ci` there, unless its lock file is the one that was last installed.
need_packages() {
  cmp -s "$1/package-lock.json" "$1/node_modules/.installed-lock" && return
  (cd "$1" && npm ci --loglevel=error) || return
  cp "$1/package-lock.json" "$1/node_modules/.installed-lock"
}

# need_python_packages REQUIREMENTS FOLDER: installs into FOLDER, unless that was the last thing done there.
need_python_packages() {
  local wanted
  wanted=$(cat "$1" && python3 --version)
  [ "$wanted" != "$(cat "$2/.installed" 2>/dev/null)" ] || return 0
  rm -rf "$2"
  python3 -m pip install --quiet --disable-pip-version-check --target "$2" --requirement "$1" || return
  echo "$wanted" >"$2/.installed"
}

# need_conda NAME SPEC...: puts conda-forge packages on PATH, from a cached environment called NAME.
need_conda() {
  local prefix=$SEALPOST_CACHE/$1
  shift
  if [ ! -e "$prefix/.complete" ]; then
    command -v micromamba >/dev/null || { echo "Install micromamba, or install these yourself: $*" >&2; return 1; }
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge "$@" && touch "$prefix/.complete" || return
  fi
  export PATH=$PATH:$prefix/bin
}

# need_chromium: sets CHROMIUM to a browser's path, unless it is already set.
need_chromium() {
  CHROMIUM=${CHROMIUM:-$(find_chromium || install_chromium)} || return
  export CHROMIUM
}

find_chromium() {
  local name
  for name in chromium chromium-browser google-chrome "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
    command -v "$name" && return
  done
  return 1
}

# From the system's packages where that needs no password, else Playwright's own build.
install_chromium() {
  local as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo -n)
  if command -v apt-get >/dev/null && "${as_root[@]}" apt-get update -qq >&2; then
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -o DPkg::Lock::Timeout=300 \
      --no-install-recommends chromium fonts-dejavu-core >/dev/null && find_chromium && return
  fi
  local runtimes=${BASH_SOURCE[0]%/*}/runtimes
  need_packages "$runtimes" >&2 && (
    cd "$runtimes" && npx playwright-core install --no-shell chromium >&2 &&
      node --print 'require("playwright-core").chromium.executablePath()'
  )
}
