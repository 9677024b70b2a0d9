# shellcheck shell=bash disable=SC2154 # image/assemble sets the folders.
# The partitions, from $boot, $scratch/system.img and $data. No loop device is needed.

# In MiB. Cards in use keep these for ever.
boot_start=4 boot_size=512 slot_size=1024
# Free in the data partition until it has grown.
data_room=192

# make_card STATE-FOLDER IMAGE
make_card() {
  say "The card"
  local image=$2 system_start=$((boot_start + boot_size)) data_start data_size disk_id file
  data_start=$((system_start + 2 * slot_size))

  install -d -m 700 "$data/box"
  basename "$1" >"$data/box/model"
  cp -a "$1" "$data/piwit"
  # This model stays if another is chosen before the first boot and fails.
  mkdir "$data/piwit/serving"
  jq -nc --arg model "${1##*/}" '{version: 1, $model}' >"$data/piwit/serving/box.json"
  chown -R 1000:1000 "$data/piwit"
  data_size=$((($(du -sm --apparent-size "$data" | cut -f1) * 21 / 20 + data_room) / 4 * 4))

  mkdir "$boot/docs"
  cp image/boot/{config,cmdline}.txt "$boot/"
  for file in piwit.toml status.txt; do sed 's/$/\r/' "image/boot/$file" >"$boot/$file"; done
  disk_id=$(sed 's/.*piwit\.card=\([^ ]*\).*/\1/' image/boot/cmdline.txt)

  rm -f "$image"
  truncate -s "$((data_start + data_size))M" "$image"
  sfdisk --quiet "$image" <<TABLE
label: dos
label-id: 0x$disk_id
${boot_start}MiB, ${boot_size}MiB, c, *
${system_start}MiB, ${slot_size}MiB, 83
$((system_start + slot_size))MiB, ${slot_size}MiB, 83
${data_start}MiB, ${data_size}MiB, 83
TABLE

  mkfs.vfat -F 32 -s 8 -n PIWIT -h $((boot_start << 11)) -C "$scratch/boot.img" $((boot_size << 10)) >/dev/null
  for file in "$boot"/*; do mcopy -s -i "$scratch/boot.img" "$file" ::; done
  place "$scratch/boot.img" "$boot_start" "$boot_size" "$image"
  place "$scratch/system.img" "$system_start" "$slot_size" "$image"
  # Sized for what it grows into, not for what it is now.
  mkfs.ext4 -q -T default -b 4096 -i 32768 -J size=64 -m 1 -e remount-ro -L piwit-data -d "$data" \
    "$scratch/data.img" "${data_size}M" >/dev/null
  place "$scratch/data.img" "$data_start" "$data_size" "$image"
}

# place FILE START SIZE IMAGE
place() {
  (($(stat -c %s "$1") <= $3 << 20)) || die "${1##*/} is larger than its partition of $3 MiB"
  dd if="$1" of="$4" bs=1M seek="$2" conv=notrunc,sparse status=none
}
