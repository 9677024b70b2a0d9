# shellcheck shell=bash disable=SC2154 # scripts/lib.sh sets $cache and $target.
# A card, the emulated board that it is in, and ways to talk to that. The board reaches no network.

password='a "pass" word\ü'
# Only a check that has failed waits this many seconds.
patience=1200
qemu=
# Set for the card of a release without TLS.
is_plain=

# prepare_checks [--built] [PART...]: builds and unpacks the image, and narrows $parts to those named.
prepare_checks() {
  local part is_built=
  if [[ ${1:-} == --built ]]; then is_built=yes && shift; fi
  for part; do [[ " ${parts[*]} " == *" $part "* ]] || die "the parts are: ${parts[*]}"; done
  (($# == 0)) || parts=("$@")
  model=smollm2-135m
  built=$target/image/piwit-$(version)-$model
  use_test_key
  [[ $is_built ]] || image/build --model $model >/dev/null
  need curl device-tree-compiler dosfstools e2fsprogs fdisk jq mosquitto-clients mtools openssh-client tcpdump xz-utils
  need_qemu

  scratch=$(mktemp -d -p "$cache")
  trap 'keep_console; clean_up' EXIT
  xz -dc "$built.img.xz" >"$scratch/flashed.img"
  ssh-keygen -q -t ed25519 -N '' -C test -f "$scratch/key"
}

# raspi4b needs QEMU 10, which Debian 12 has among its backports.
need_qemu() {
  local major
  major=$(qemu-system-aarch64 --version 2>/dev/null | sed -n '1s/[^0-9]*\([0-9]*\).*/\1/p') || true
  ((${major:-0} < 10)) || return 0
  if ! grep -q '^VERSION_CODENAME=bookworm' /etc/os-release; then
    need qemu-system-arm
    return
  fi
  find_sources
  echo "deb $debian bookworm-backports main" | as_root tee /etc/apt/sources.list.d/piwit-qemu.list >/dev/null
  as_root apt-get update -qq
  as_root apt-get install -y -qq --no-install-recommends -t bookworm-backports qemu-system-arm >&2
}

passed() { printf '%4d s  %s\n' "$SECONDS" "$*"; }

# check WHAT COMMAND...
check() {
  "${@:2}" >/dev/null || die "not so: $1"
  passed "$1"
}

fails() { ! "$@"; }

# await WHAT COMMAND...: until the command succeeds.
await() {
  local end=$((SECONDS + patience))
  until "${@:2}" >/dev/null 2>&1; do
    kill -0 "$qemu" 2>/dev/null || die "QEMU ended before: $1: $(tail -n 3 "$scratch/qemu.log")"
    ((SECONDS < end)) || die "gave up waiting for: $1"
    sleep "${pause:-2}"
  done
  passed "$1"
}

# holds FILTER COMMAND...: whether the JSON that the command prints passes the filter.
holds() {
  local json
  json=$("${@:2}") && [[ $json ]] || return 1
  jq -e "$1" <<<"$json" || ! echo "$json" >&2
}

# partition NUMBER start|size: in bytes.
partition() { sfdisk --json "$scratch/card.img" | jq ".partitiontable.partitions[$1 - 1].$2 * 512"; }
on_boot() { MTOOLS_SKIP_CHECK=1 "$1" -i "$scratch/card.img@@$(partition 1 start)" "${@:2}"; }
boot_file_has() { on_boot mtype "::$1" | grep -F -- "$2"; }
console_has() { grep -aE "$1" "$scratch/console"; }
has_booted_twice() { (($(console_has "Booting Linux" | wc -l) == 2)); }

flash() {
  cp --sparse=always "$scratch/flashed.img" "$scratch/card.img"
  truncate -s 4G "$scratch/card.img"
}

# A card as an owner leaves it, with the settings saved by Notepad.
prepare_card() {
  flash
  # Emulated threads that share the host's cores mostly wait for each other.
  sed '1s/^/\xef\xbb\xbf/; s/$/\r/' >"$scratch/piwit.toml" <<SETTINGS
password = '$password'
hostname = "Shed"
ssh_key = "$(cat "$scratch/key.pub")"
ssh_user = "owner"
threads = 1
[wifi]
name = "Café"
password = "tulip-season"
country = "DE"
[wyoming]
allow = ["10.0.2.2"]
SETTINGS
  on_boot mcopy -o -s "$scratch/piwit.toml" examples/{devices.toml,intents.toml,docs} ::
}

# power_on virt|raspi4b [QEMU FLAG...]: stands in for the firmware, with the card's own files.
power_on() {
  local board line operator=true drive=file=$scratch/card.img,format=raw
  on_boot mcopy -n ::kernel8.img ::initramfs8 ::bcm2711-rpi-4-b.dtb "$scratch/"
  line="$(on_boot mtype ::cmdline.txt) console=ttyAMA0 systemd.default_device_timeout_sec=300 systemd.log_color=0 ${kernel_flags:-}"
  if [[ $1 == virt ]]; then
    board=(-cpu cortex-a72 -smp 2 -m 2G -drive "$drive,if=virtio" -device "virtio-net-pci,netdev=net,romfile=" -device i6300esb)
    # On a busy host, an emulated systemd can pause for longer than the hardware watchdog waits.
    board+=(-action "watchdog=${watchdog:-none}")
  else
    # QEMU's model of the Pi's watchdog resets the board as soon as it is armed.
    line+=" systemd.watchdog_sec=0"
    # If this driver gets to QEMU's network adapter before cdc_ether does, no packet passes.
    line+=" modprobe.blacklist=cdc_subset"
    fdtput -t s "$scratch/bcm2711-rpi-4-b.dtb" / serial-number 1000000012345678
    drop_what_qemu_lacks "$scratch/bcm2711-rpi-4-b.dtb"
    board=(-dtb "$scratch/bcm2711-rpi-4-b.dtb" -drive "$drive,if=sd" -monitor stdio)
    operator=plug_adapter_in
  fi
  read -r mqtt_port mqtts_port ssh_port http_port https_port < <(shuf -i 20000-29999 -n 5 | xargs)
  local forwards
  forwards=$(printf ',hostfwd=tcp:127.0.0.1:%s-:%s' "$mqtt_port" 1883 "$mqtts_port" 8883 "$ssh_port" 22 "$http_port" 80 "$https_port" 443)
  : >"$scratch/console"
  qemu-system-aarch64 -M "$1" "${board[@]}" "${@:2}" -display none -serial "file:$scratch/console" 2>"$scratch/qemu.log" \
    -kernel "$scratch/kernel8.img" -initrd "$scratch/initramfs8" -append "$line" \
    -netdev "user,id=net,restrict=${restrict:-on}$forwards" \
    < <("$operator") >/dev/null &
  qemu=$!
}

# Prints a command for QEMU's monitor once the USB driver has settled. On a busy host, that driver
# can miss a device that is there from the start.
plug_adapter_in() {
  until console_has "USB hub found" >/dev/null; do
    [[ -e $scratch/console ]] || return 0
    sleep 1
  done
  sleep 10
  echo "device_add usb-net,netdev=net"
}

drop_what_qemu_lacks() {
  local node
  fdtput -t s "$1" /soc/usb@7e980000 dr_mode host
  fdtput -r "$1" /soc/serial@7e201000/bluetooth
  fdtput -d "$1" /soc/mmc@7e300000 mmc-pwrseq
  for node in /gpu /soc/{interrupt-controller@7ef00100,clock@7ef00000,hdmi@7ef0{0,5}700,i2c@7ef0{4,9}500}; do
    fdtput -t s "$1" "$node" status disabled
  done
}

# What the guest has not yet written is lost.
power_off() {
  [[ $qemu ]] || return 0
  kill -KILL "$qemu"
  wait "$qemu" 2>/dev/null || true
  qemu=
}

keep_console() {
  [[ $qemu ]] || return 0
  inside journalctl --no-pager >>"$scratch/console" 2>&1 || true
  cp "$scratch/console" "$target/image/${0##*/}.log"
  echo "The guest's console and journal are in $target/image/${0##*/}.log" >&2
}

# inside COMMAND: runs a line of shell in the guest, as root.
inside() {
  ssh -q -F none -i "$scratch/key" -p "$ssh_port" -o BatchMode=yes -o ConnectTimeout=60 -o ServerAliveInterval=20 \
    -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null owner@127.0.0.1 sudo sh -e <<<"$*"
}

# Prints the path of the authority that is on the card.
authority() { on_boot mtype ::piwit-ca.crt >"$scratch/ca.$BASHPID" && mv "$scratch/ca.$BASHPID" "$scratch/ca.crt" && echo "$scratch/ca.crt"; }

# mqtt pub|sub|rr FLAG...: as the owner. The forward has no name that the certificate could be checked for.
mqtt() {
  local way=(-p "$mqtt_port")
  [[ $is_plain ]] || way=(-p "$mqtts_port" --insecure --cafile "$(authority)")
  timeout "$patience" "mosquitto_$1" -h 127.0.0.1 "${way[@]}" -u piwit -P "$password" "${@:2}"
}
health() { mqtt sub -t 'piwit/node/+/health' -C 1 -W 5; }
send() { mqtt rr -t "piwit/$1" -e test/reply -m "$2"; }

# page PATH [CURL FLAG...]: as the page's script asks.
page() {
  local way=("http://127.0.0.1:$http_port/$1")
  [[ $is_plain ]] || way=(--cacert "$(authority)" --connect-to "::127.0.0.1:$https_port" "https://${host:-shed}.local/$1")
  curl -s --noproxy '*' -m "$patience" -b "$scratch/cookies" -c "$scratch/cookies" -H 'X-Piwit: 1' "${@:2}" "${way[@]}"
}
log_in() { page api/session --data-raw "$password" >/dev/null; }

await_ready() {
  await "piwit is online, and has read the documents" \
    holds '.status == "online" and (.documents | .files > 0 and .unread == 0 and .embedded == .passages)' health
}

check_main_job() {
  check "a command is understood" holds '.intents[0] | .name == "HassTurnOff" and .targets == ["fan.loft"]' \
    send intent '{"text":"switch off the loft fan","ttl":900}'
  check "an intent of the owner's is understood" holds '.intents[0].name == "FeedFish"' \
    send intent '{"text":"give the fish 3 grams of flakes","ttl":900}'
  check "the model checks a command in other words" holds '.stage == "model" and .status != "error"' \
    send intent '{"text":"get the loft fan spinning","ttl":900}'
  check "a question is answered" holds '.answer | contains("six months")' \
    send ask '{"text":"How often is the intake filter replaced?","ttl":900}'
}

check_units() {
  # shellcheck disable=SC2016 # The guest's shell expands it.
  check "no unit has failed or been restarted" inside 'systemctl is-system-running --wait || ! systemctl --failed >&2
    [ -z "$(systemctl show --value -p NRestarts "*.service" | tr -d "0\n")" ]'
}
