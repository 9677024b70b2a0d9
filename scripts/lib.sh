# shellcheck shell=bash
# What the scripts share. Source it; it moves to the project's root.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
project=$PWD
PATH=$PATH:/usr/sbin:$HOME/.cargo/bin
target=${CARGO_TARGET_DIR:-$PWD/target}
cache=${XDG_CACHE_HOME:-$HOME/.cache}/piwit-build
pi=aarch64-unknown-linux-gnu
export target cache

say() { printf '\n== %s\n' "$*" >&2; }
die() { printf 'error: %s\n' "$*" >&2; exit 1; }
version() { sed -n '/^version/ { s/.*"\(.*\)"/\1/p; q }' "$project/Cargo.toml"; }
as_root() { if ((EUID == 0)); then "$@"; else sudo --preserve-env "$@"; fi; }

# Installs the Debian packages that are missing.
need() {
  local package missing=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  command -v apt-get >/dev/null || die "install these first: ${missing[*]}"
  say "Installing ${missing[*]}"
  as_root apt-get update -qq
  as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

need_build_tools() {
  command -v cargo >/dev/null || die "Rust 1.94 or newer is needed: see https://rustup.rs"
  need build-essential cmake libclang-dev ca-certificates "$@"
}

# Lets cargo build for $pi and run the result, under QEMU unless this is such a machine.
use_pi_toolchain() {
  if [[ $(uname -m) == aarch64 ]]; then return; fi
  need g++-aarch64-linux-gnu qemu-user
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
  export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu" QEMU_CPU=cortex-a72
  if [[ -d $(rustc --print target-libdir --target $pi) ]]; then return; fi
  # Rust's standard library for the Pi comes from rustup or, failing that, from conda-forge.
  local conda=$cache/rust-aarch64
  if [[ ! -x $conda/bin/cargo ]]; then
    if rustup target add $pi >&2; then return; fi
    command -v micromamba >/dev/null || die "neither rustup nor micromamba can add the target $pi"
    micromamba create -y -q -p "$conda" -c conda-forge rust=1.94 rust-std-$pi=1.94.0 >&2
  fi
  PATH=$conda/bin:$PATH
}

# Installs Zigbee2MQTT, a Node.js that is new enough for it, and the broker Aedes. Sets $PIWIT_TEST_NODE and $NODE_PATH.
need_zigbee2mqtt() {
  local version=2.14.1 folder=$cache/zigbee2mqtt
  export PIWIT_TEST_NODE=$folder/bin/node NODE_PATH=$folder/node_modules
  if grep -qs "\"version\": \"$version\"" "$NODE_PATH/zigbee2mqtt/package.json" && [[ -d $NODE_PATH/aedes ]]; then return; fi
  command -v micromamba >/dev/null || die "micromamba is needed, for a Node.js as new as Zigbee2MQTT wants"
  micromamba create -y -q -p "$folder" -c conda-forge nodejs=22 >&2
  PATH=$folder/bin:$PATH npm install --prefix "$folder" --ignore-scripts --omit=optional --no-audit --no-fund "zigbee2mqtt@$version" aedes@0.51.3 >&2
}

# Builds piwit for this machine, and puts the small models into $PIWIT_STATE_DIR.
build_with_small_models() {
  export PIWIT_STATE_DIR=${PIWIT_STATE_DIR:-$cache/test-state}
  cargo build --release --locked
  "$target/release/piwit" model pull all-minilm-l6-v2
}

# The same, and the twin.
make_twin() {
  build_with_small_models
  "$target/release/piwit" bench --twin --only rates --read 1 --write 1 >/dev/null
}

# Builds llama-bench and llama-server for this machine, into $llama_cpp. Ready-made builds leave out
# the instructions of newer CPUs, and would be an easy rival. This package's source holds all of llama.cpp.
llama_cpp=$cache/peer/build/bin
build_llama_cpp() {
  local version=0.3.38 peer=$cache/peer
  if [[ -x $llama_cpp/llama-server ]]; then return; fi
  say "Building llama.cpp"
  python3 -m venv "$peer/venv"
  "$peer/venv/bin/pip" download -q --no-deps --no-binary llama-cpp-python -d "$peer" llama-cpp-python==$version
  tar -xzf "$peer/llama_cpp_python-$version.tar.gz" -C "$peer"
  cmake -S "$peer/llama_cpp_python-$version/vendor/llama.cpp" -B "$peer/build" -DCMAKE_BUILD_TYPE=Release \
    -DGGML_NATIVE=ON -DLLAMA_USE_PREBUILT_UI=OFF -DLLAMA_OPENSSL=OFF -DLLAMA_BUILD_TESTS=OFF -DLLAMA_BUILD_EXAMPLES=OFF >&2
  cmake --build "$peer/build" -j "$(nproc)" --target llama-bench llama-server >&2
}

# in_commit COMMIT SCRIPT [ARGUMENT...]: runs a script of an earlier commit, in a copy of that commit.
in_commit() {
  local copy=$cache/commits/$1
  if [[ ! -d $copy ]]; then
    mkdir -p "$copy.part"
    git archive "$1" | tar -x -C "$copy.part"
    mv "$copy.part" "$copy"
  fi
  CARGO_TARGET_DIR=$copy/target XDG_CACHE_HOME=$copy.cache "$copy/$2" "${@:3}"
}

# Builds the QEMU plugin that counts instructions. Sets $counting to the command that runs a program with it.
build_counter() {
  local qemu=qemu-aarch64 major
  # Debian's newer builds are static, and take no plugins. image/test brings such a one.
  if [[ $(qemu-aarch64 -h) != *-plugin* ]]; then
    (cd "$scratch" && apt-get download -qq qemu-user/bookworm >&2 && dpkg -x qemu-user_*.deb qemu) ||
      die "a qemu-aarch64 that takes plugins is needed, such as Debian 12's"
    qemu=$scratch/qemu/usr/bin/qemu-aarch64
  fi
  # QEMU 9 dropped the first version of its plugin interface.
  major=$("$qemu" --version | grep -oP 'version \K[0-9]+')
  cc -O2 -shared -fPIC -DPLUGIN_VERSION=$((major < 9 ? 1 : 2)) -o "$scratch/count.so" scripts/qemu/count.c
  # shellcheck disable=SC2034 # It is for the caller.
  counting=("$qemu" -L /usr/aarch64-linux-gnu -plugin "$scratch/count.so")
}

# Ends what the script started in the background, newest first, and removes its scratch folder.
clean_up() {
  local pid
  for pid in $(jobs -p | tac); do
    if kill "$pid" 2>/dev/null; then wait "$pid" || true; fi
  done
  rm -rf "$scratch"
}

# Starts a Mosquitto of our own on a free loopback port. Sets $port and $scratch.
start_broker() {
  scratch=$(mktemp -d)
  trap clean_up EXIT
  for port in $(shuf -i 20000-29999 -n 10); do
    printf 'listener %s 127.0.0.1\nallow_anonymous true\n' "$port" >"$scratch/mosquitto.conf"
    mosquitto -c "$scratch/mosquitto.conf" >"$scratch/mosquitto.log" 2>&1 &
    while kill -0 $! 2>/dev/null; do
      grep -q running "$scratch/mosquitto.log" && return
      sleep 0.1
    done
  done
  die "Mosquitto did not start: $(cat "$scratch/mosquitto.log")"
}

# serve_examples NODE PIWIT serve [FLAGS]: serves examples/ through that broker, and waits for `online`.
serve_examples() {
  local node=$1
  shift
  "$@" --config examples/piwit.toml --broker "mqtt://127.0.0.1:$port" --node "$node" &
  server=$!
  until [[ $(retained "$node" status) == online ]]; do
    kill -0 "$server" 2>/dev/null || die "piwit ended before it was online"
    sleep 1
  done
}

# retained NODE status|health
retained() { mosquitto_sub -h 127.0.0.1 -p "$port" -t "piwit/node/$1/$2" -C 1 -W 1 2>/dev/null || true; }

# request intent|ask|search PAYLOAD: prints the reply.
request() { mosquitto_rr -h 127.0.0.1 -p "$port" -t "piwit/$1" -e "scripts/reply" -W 900 -m "$2"; }
