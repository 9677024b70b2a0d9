# shellcheck shell=bash disable=SC2154 # image/test sets $scratch and $built.
# What can be seen without starting the card.

check_files() {
  flash
  local boot=$scratch/boot file packed
  mkdir "$boot"
  on_boot mcopy -s '::*' "$boot/"

  check "the checksum is the image's" env -C "${built%/*}" sha256sum -c "$built.img.xz.sha256"
  check "the manifest describes the image" holds ".os_list[0] | .extract_size == $(stat -c %s "$scratch/flashed.img")
    and .extract_sha256 == \"$(openssl dgst -sha256 -r "$scratch/flashed.img" | cut -c-64)\"" cat "$built.rpi-imager-manifest"
  check "the package list has piwit" grep -x "piwit $(version)" "$built.packages"

  # A Pi 5 has its firmware in its own memory, and needs only device trees.
  for file in $(sed -nE 's/^(kernel=|initramfs )(\S+).*/\2/p; s|^dtoverlay=([^,]+).*|overlays/\1.dtbo|p' "$boot/config.txt") \
    cmdline.txt modules.img start4.elf fixup4.dat bcm2711-rpi-{4-b,400}.dtb bcm2712-rpi-5-b.dtb overlays/bcm2712d0.dtbo; do
    check "the boot partition has $file" test -s "$boot/$file"
  done

  fdtoverlay -i "$boot/bcm2712-rpi-5-b.dtb" -o "$scratch/d0.dtb" "$boot/overlays/bcm2712d0.dtbo"
  check "the D0 overlay gives the kernel's own tree for that chip" diff <(tree_of "$scratch/d0.dtb") <(tree_of "$boot/bcm2712-d-rpi-5-b.dtb")

  need erofs-utils
  dd if="$scratch/card.img" of="$scratch/system.img" bs=1M iflag=skip_bytes,count_bytes conv=sparse status=none \
    skip="$(partition 2 start)" count="$(partition 2 size)"
  fsck.erofs --extract="$scratch/system" "$scratch/system.img"
  for file in bin clm_blob $(radio_files "$boot"/bcm{2711-rpi-4,2712-rpi-5}-b.dtb "$scratch/d0.dtb"); do
    check "the radio has its $file" test -e "$scratch/system/usr/lib/firmware/brcm/brcmfmac43455-sdio.$file"
  done
  for file in bin clm_blob txt; do
    check "a Pi 400's radio has its $file" test -s "$scratch/system/usr/lib/firmware/brcm/brcmfmac43456-sdio.$file"
  done
  check "the manifest names what the image doesn't work on" grep -E "Pi 500.*Compute Module 5.*fan" "$built.rpi-imager-manifest"
  check "the system has the model's exam" ls "$scratch"/system/usr/lib/piwit/fitted/exam-*
  check "no private key is in the system" test -z "$(grep -rlI -e '^-----BEGIN .*PRIVATE KEY' "$scratch/system")"
  check "no account has a password" test -z "$(cut -d: -f2 "$scratch/system/etc/shadow" | grep -v '^[*!]*[*!]$')"
  check "the two system slots are equal" test "$(partition 2 size)" = "$(partition 3 size)"

  # The model and its companions are all that the data partition has.
  packed=$(head -c "$(partition 4 start)" "$scratch/card.img" | xz -T0 -2 | wc -c)
  check "the system is $((packed / 1000000)) MB compressed, of at most 350" test "$packed" -le 350000000
  rm -rf "$scratch"/system*
}

# The radio's calibration is named for the first board that a device tree is compatible with.
radio_files() {
  local tree
  for tree; do echo "$(fdtget "$tree" / compatible | cut -d' ' -f1).txt"; done
}

tree_of() { dtc -q -s -I dtb -O dts "$1"; }
