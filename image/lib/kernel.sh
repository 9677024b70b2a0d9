# shellcheck shell=bash disable=SC2154 # image/assemble sets the folders.
# The kernel, its modules and the Pi's firmware, in $boot.
# Their packages are only unpacked, since their scripts set up another way of booting than ours.

# kernel_stage debian|raspberrypi
kernel_stage() {
  local source="deb $signed $debian $suite-backports main" package=linux-image-arm64 release=$suite-backports
  if [[ $1 == raspberrypi ]]; then
    source="deb [signed-by=$RASPBERRYPI_KEYRING] $RASPBERRYPI_MIRROR $suite main" package=linux-image-rpi-v8 release=$suite
  fi
  # shellcheck disable=SC2016 # mmdebstrap's shell expands these.
  stage "kernel-$1" mmdebstrap --mode=root --arch=arm64 --variant=extract --skip=check/qemu \
    --aptopt="APT::Default-Release \"$release\"" --include="$package,raspi-firmware" \
    --extract-hook='for deb in "$1"/var/cache/apt/archives/linux-*.deb "$1"/var/cache/apt/archives/raspi-firmware*.deb
      do dpkg-deb --show "$deb" | tr "\t" " "; done >"$1/packages"' \
    "$suite" - "${sources[@]}" "$source"
}

# add_kernel debian|raspberrypi
add_kernel() {
  kernel_stage "$1"
  say "The kernel"
  local from=$scratch/kernel modules release
  mkdir "$from"
  tar -xf "$stage" -C "$from"
  modules=$(dirname "$(find "$from" -name modules.order -print -quit)") release=${modules##*/}

  gzip -dcf "$(find "$from" -type f -name 'vmlinuz*' -print -quit)" | gzip -n >"$boot/kernel8.img"
  cp "$from"/usr/lib/raspi-firmware/{start4.elf,fixup4.dat} "$boot/"
  cp "$from/usr/share/doc/raspi-firmware/copyright" "$boot/firmware-licence.txt"
  find "$from" -name 'bcm271[12]*.dtb' -exec cp -t "$boot" {} +
  mkdir "$boot/overlays"
  if [[ $1 == raspberrypi ]]; then
    cp "$(dirname "$(find "$from" -name overlay_map.dtb -print -quit)")"/* "$boot/overlays/"
  else
    d0_overlay | dtc -q -I dts -O dtb -o "$boot/overlays/bcm2712d0.dtbo"
  fi

  cp "$(find "$from"/usr/share/doc/linux-* -name copyright -print -quit)" "$boot/kernel-licence.txt"
  mkdir -p "$scratch/modules/lib/modules/$release"
  rm -rf "$modules"/kernel/{sound,net/bluetooth,drivers/{bluetooth,gpu,iio,infiniband,media,staging}}
  mv "$modules"/{kernel,modules.*} "$scratch/modules/lib/modules/$release/"
  depmod --basedir "$scratch/modules" "$release"
  mkfs.erofs --quiet "$boot/modules.img" "$scratch/modules/lib/modules"
  make_initramfs "$release" >"$boot/initramfs8"
}

# A Pi 5 with the D0 chip loads this overlay, and panics without it. Debian has only a whole
# device tree for that chip, so the overlay is what that has different from the usual one.
d0_overlay() {
  local usual=$boot/bcm2712-rpi-5-b.dtb d0=$boot/bcm2712-d-rpi-5-b.dtb node property value n=0
  echo '/dts-v1/; /plugin/; / { compatible = "brcm,bcm2712";'
  for node in / $(fdtget "$d0" /__symbols__ gio_aon /__symbols__ pinctrl /__symbols__ pinctrl_aon /__symbols__ uart10); do
    echo "fragment@$((n++)) { target-path = \"$node\"; __overlay__ {"
    for property in $(fdtget -p "$d0" "$node"); do
      value=$(fdtget -t bx "$d0" "$node" "$property")
      [[ $value == "$(fdtget -t bx -d '' "$usual" "$node" "$property")" ]] ||
        echo "$property = [$(sed -E 's/\b(\w)\b/0\1/g' <<<"$value")];"
    done
    echo '}; };'
  done
  echo '};'
}

# make_initramfs RELEASE: to stdout. The modules' names are numbered in the order of loading.
make_initramfs() {
  local tree=$scratch/initramfs name file n=100
  mkdir -p "$tree"/{bin,dev,modules,proc,root,sys}
  install "$root"/usr/{bin/busybox,lib/piwit/slots} "$tree/bin/"
  install image/initramfs/init "$tree/"
  grep -v '^#' image/initramfs/modules | xargs -n 1 | while read -r name; do
    # Raspberry Pi's kernel has its own drivers for the card built in, and lacks those for QEMU.
    modprobe --dirname "$scratch/modules" --set-version "$1" --config /dev/null --show-depends "$name" ||
      [[ $kernel == raspberrypi && $name != erofs ]] || die "the kernel has no $name"
  done | awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r file; do
    n=$((n + 1))
    xz -dcf "$file" >"$tree/modules/$n-$(basename "$file" .xz)"
  done
  (cd "$tree" && find . | sort | cpio --quiet -o -H newc) | gzip -n
}
