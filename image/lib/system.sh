# shellcheck shell=bash disable=SC2154 # image/assemble sets the folders.
# The read-only system, in $root and as $scratch/system.img.

# make_system DEB PIWIT-BOX SIGNING-KEY STATE-FOLDER
make_system() {
  system_stage
  say "The system"
  tar -xf "$stage" -C "$root" --numeric-owner
  cp "$1" "$root/tmp/piwit.deb"
  # The id is fixed because the data partition outlives this system.
  with_arm64 chroot "$root" sh -ec '
    useradd --uid 1000 --user-group --no-create-home --home-dir /home/piwit --shell /bin/bash --password "*" piwit
    dpkg --install /tmp/piwit.deb >/dev/null'

  # Nothing that tells of the machine that built it, and nothing that boxes would share.
  rm -rf "$root"/{tmp/*,etc/ssh/ssh_host_*,etc/apt,etc/resolv.conf,etc/piwit,var/{log,cache,lib/piwit,lib/systemd}/*}
  ln -sf /etc/machine-id "$root/var/lib/dbus/machine-id"
  echo LANG=C.UTF-8 >"$root/etc/locale.conf"
  : >"$root/etc/machine-id"
  ln -s /run/systemd/resolve/stub-resolv.conf "$root/etc/resolv.conf"
  ln -s /run/piwit/config "$root/etc/piwit"

  # The radio's driver finds its calibration by the board's name, and a Pi 5 with the D0 chip has a name of its own.
  local radio=$root/usr/lib/firmware/brcm/brcmfmac43455-sdio.raspberrypi,5-model-b
  [[ -e $radio-d0.txt ]] || ln -s "${radio##*/}.txt" "$radio-d0.txt"

  # A Pi 400 has another radio, whose files come with the Pi's firmware.
  kernel_stage "$kernel"
  tar -xf "$stage" -C "$root" --wildcards './usr/lib/firmware/brcm/brcmfmac43456-*'

  cp -r --no-preserve=mode,ownership image/root/. "$root/"
  install "$2" "$root/usr/lib/piwit/piwit-box"
  chmod 755 "$root"/usr/lib/piwit/*
  # What is learnt from the built-in examples suits any language model. A box would spend minutes on it after an update.
  install -D -m 644 -t "$root/usr/lib/piwit/cache" "$4"/cache/{learnt,vectors}-*
  # So are the probe and the exam of the model that it was built with.
  install -D -m 644 -t "$root/usr/lib/piwit/fitted" "$4"/fitted/*-*
  chmod 440 "$root/etc/sudoers.d/piwit"
  mkdir -p "$root"/{boot/firmware,data,home/piwit,usr/lib/modules,var/lib/piwit,etc/systemd/system-generators}
  install -d -m 700 "$root/var/cache/private"
  echo "piwit $(version), built $(date -u '+%F %R')" >"$root/usr/lib/piwit/release"
  openssl x509 -in "$3" -out "$root/etc/rauc/keyring.pem"
  sed -i "s/@VERSION@/$(version)/" "$root/etc/rauc/system.conf"
  # The clock starts no earlier than this file's time.
  touch "$root/usr/lib/clock-epoch"

  local units=(systemctl --quiet --root "$root")
  find "$root/etc/systemd/system" -type l \( -name 'ssh*' -o -name 'mosquitto*' -o -name '*wpa_supplicant*' \) -delete
  rm -rf "$root"/etc/{init.d,rc?.d}
  "${units[@]}" enable piwit{,-card,-setup,-inbox,-self-test,-trial,-upkeep.path,-keeper,-report,-wifi} mosquitto ssh \
    systemd-{networkd,resolved,timesyncd} 2>&1 | { grep -v 'non-existent unit' || true; }
  # These would write to the root, wait for a network, or offer a log-in for which nobody has a password.
  "${units[@]}" mask {dpkg-db-backup,e2scrub_all,fstrim}.timer e2scrub_reap getty.target ssh.socket \
    systemd-{networkd-wait-online,random-seed,remount-fs,pstore}
  # It would open SSH on further sockets.
  ln -s /dev/null "$root/etc/systemd/system-generators/systemd-ssh-generator"
  mkfs.erofs --quiet "$scratch/system.img" "$root"
}
