# shellcheck shell=bash disable=SC2154,SC2016 # image/test-update sets $scratch, and the guest's shell expands what it is given.
# Updates that must leave the old system serving, and one that must not.

bundle=$target/image/piwit-$(version).raucb

# A box in use, with a document that is on no inbox, and a stick with two damaged files.
start_box() {
  prepare_card
  mkfs.vfat -C "$scratch/stick.img" 65536 >/dev/null
  head -c 20M "$bundle" | mcopy -i "$scratch/stick.img" - ::update.raucb
  head -c 20M "$cache/image/pulled/models/$model.gguf" | mcopy -i "$scratch/stick.img" - ::half.gguf
  power_on virt -device qemu-xhci -drive "if=none,id=stick,format=raw,file=$scratch/stick.img" -device usb-storage,drive=stick
  await_ready
  check "a document is added" holds '.status == "ok"' send docs/add '{"name":"winch.txt","text":"The winch key is under the bench."}'
  check_units
  belongings=$(belongings)
}

belongings() { inside 'cd /data; sha256sum box/settings.toml box/passwords box/ssh_host_key piwit/*.toml piwit/docs/*'; }
# upload PATH FILE [CURL FLAG...]
upload() { log_in && page "api/$1" -T "${@:2}"; }
status_has() { inside 'cat /run/piwit/config/status.txt' | grep -E -- "$1"; }

# check_serving SLOT
check_serving() {
  await_ready
  check "the system is slot $1's" inside "[ \$(/usr/lib/piwit/slots get-current) = $1 ]"
  check "documents, settings and password are as they were" test "$(belongings)" = "$belongings"
  check_main_job
}

send_bundle() {
  await "the box is free" inside '! ls /var/lib/piwit/inbox/*.raucb'
  seen=$(stat -c %s "$scratch/console")
  check "the page takes ${1##*/}" holds '.status == "ok"' upload update "$1"
}

# Whether the console has had this since the bundle was sent and, if given, after a first pattern.
console_went() { tail -c "+$seen" "$scratch/console" | sed -n "/$1/,\$p" | grep -a "${2:-$1}"; }

# slot_bytes A|B COUNT
slot_bytes() {
  dd if="$scratch/card.img" bs=1M iflag=skip_bytes,count_bytes skip="${slot_start[$1]}" count="$2" status=none
}

# rebundle NAME COMMAND...: the built system in a bundle of its own, after the command has run in it.
rebundle() {
  need erofs-utils
  local system=$scratch/system.img
  dd if="$scratch/flashed.img" of="$system" bs=1M iflag=skip_bytes,count_bytes status=none \
    skip="$(partition 2 start)" count="$(partition 2 size)"
  as_root fsck.erofs --extract="$scratch/system" "$system"
  as_root env -C "$scratch/system" "${@:2}"
  as_root mkfs.erofs --quiet "$system" "$scratch/system"
  as_root rm -r "$scratch/system"
  make_bundle "$system" "$PIWIT_SIGNING_KEY" "$scratch/$1" 2>/dev/null
}

check_refusals() {
  await "a truncated bundle on a stick is refused" status_has "Last update: .*refused.*cut short"
  check "and so is half a model" status_has "PROBLEM: .*half is refused: it is cut short"
  make_key "$scratch/other.pem"
  head -c 1M /dev/urandom >"$scratch/small.img"
  make_bundle "$scratch/small.img" "$scratch/other.pem" "$scratch/other.raucb" 2>/dev/null
  send_bundle "$scratch/other.raucb"
  await "one signed by another key is refused" status_has "Last update: .*refused.*not signed with this box's key"
  await "status.txt says so too" boot_file_has status.txt "not signed with this box's key"
  check_serving A
}

check_cuts() {
  local -A slot_start=([A]=$(partition 2 start) [B]=$(partition 3 start))
  upload update "$bundle" --limit-rate 1M >/dev/null &
  await "power cut while the bundle arrives" inside 'find /var/lib/piwit/inbox -size +2M | grep .'
  restart_old

  send_bundle "$bundle"
  pause=0.05 await "power cut when it has been checked" console_went "squashfs: version"
  restart_old

  send_bundle "$bundle"
  pause=0.02 await "power cut while it is written" is_begun
  power_off
  check "slot B has only part of it" fails cmp -s <(slot_bytes A 1G) <(slot_bytes B 1G)
  restart_old
  await "the box says that it was cut short" status_has "Last update: it was cut short"

  send_bundle "$bundle"
  pause=0.2 await "power cut while the new system starts" console_went "slot B trial" "Starting piwit-card"
  restart_old

  send_bundle "$bundle"
  pause=0.2 await "power cut while it is tested" console_went "slot B trial" "Starting piwit-self-test"
  sleep 10
  restart_old
  await "the box says that it went back" status_has "Last update: the box went back"
}

is_begun() { cmp -s <(slot_bytes A 4096) <(slot_bytes B 4096); }

restart_old() {
  power_off
  power_on virt
  check_serving A
}

check_broken() {
  rebundle broken.raucb truncate -s 1M usr/bin/piwit
  send_bundle "$scratch/broken.raucb"
  await "a system whose piwit won't start is left again" console_went "slot B trial" "system in slot A"
  check_serving A
  await "status.txt says why" boot_file_has status.txt "went back to this system, since the new one failed its test"
}

check_update() {
  inside 'date -s "-200 days" >/dev/null'
  send_bundle "$bundle"
  await "with the clock 200 days behind, the new system starts" console_went "slot B trial"
  await "it passes its self-test, and is kept" boot_file_has status.txt "It passed its test, and stays"
  check_serving B
  check_units
  check "nothing is left to restart the box" inside '[ ! -e /dev/piwit/trial ] && ! grep -qx reboot /proc/*/comm'
  power_off
  power_on virt
  check_serving B
}
