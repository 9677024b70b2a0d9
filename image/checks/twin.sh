# shellcheck shell=bash disable=SC2154,SC2016 # image/test sets $scratch, and the guest's shell expands what it is given.
# The daemon with random weights of MiniCPM5-1B's shape, under the unit's memory limit on a 2 GB board.

check_twin() {
  local state=$cache/image/twin twin=minicpm5-1b-twin figures verb
  # Emulation is too slow for learning and fitting, so the host does that, as for an image.
  if [[ ! -d $state/models ]]; then
    mkdir -p "$state"
    cp -a "$cache/image/state/$model/models" "$state/"
    rm "$state/models/$model.gguf"
    PIWIT_STATE_DIR=$state make_twin
    touch -d "@$(date +%s)" "$state/models/$twin.gguf"
  fi
  "$target/release/piwit" model fit $twin --state-dir "$state" >/dev/null
  for verb in parse ask; do
    "$target/release/piwit" $verb --config examples/piwit.toml --model $twin --state-dir "$state" </dev/null
  done
  mkfs.ext4 -q -d "$state" "$scratch/twin.img" 2G >/dev/null

  prepare_card
  power_on virt -drive "file=$scratch/twin.img,format=raw,if=virtio"
  await "the files are taken" inside 'systemctl is-active piwit-inbox'
  # One emulated token of this model can take longer than the watchdog waits.
  inside "mkdir /var/lib/piwit/twin /run/systemd/system/piwit.service.d
    mount /dev/vdb /var/lib/piwit/twin; chown -R piwit: /var/lib/piwit/twin
    systemctl stop piwit piwit-self-test
    printf '%s\n' [Service] WatchdogSec=0 TimeoutStartSec=infinity ExecStart= \
      'ExecStart=piwit serve --config /etc/piwit/piwit.toml --model $twin --state-dir /var/lib/piwit/twin --stages model' \
      >/run/systemd/system/piwit.service.d/twin.conf
    systemctl daemon-reload; echo 3 >/proc/sys/vm/drop_caches; systemctl start --no-block piwit"
  await_ready
  check "the twin weighs a command" holds '.stage == "model"' send intent '{"text":"switch off the loft fan","ttl":900}'
  check "and a question" holds '.stage == "model"' send ask '{"text":"How often is the intake filter replaced?","style":"written","ttl":900}'
  figures=$(inside 'cd /sys/fs/cgroup/system.slice/piwit.service
    echo $(($(cat memory.peak) >> 20)) $(($(cat memory.max) >> 20)) $(sed -n "s/^max //p" memory.events) $(systemctl show --value -p NRestarts piwit)')
  read -r peak limit hits restarts <<<"$figures"
  check "its peak, with cached files, is $peak MiB of $limit" test "$peak" -lt "$limit" -a "$hits$restarts" = 00
  rm "$scratch/twin.img"
}
