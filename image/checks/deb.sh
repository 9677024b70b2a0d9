# shellcheck shell=bash disable=SC2154,SC2016 # image/test sets $scratch, and the inner shell expands what it is given.
# The amd64 package in a new Debian root, with a network and processes of its own.

check_deb() {
  local root=$scratch/debian
  find_sources
  as_root mmdebstrap --quiet --mode=root --variant=apt --hook-dir=/usr/share/mmdebstrap/hooks/file-mirror-automount \
    --include="$target/image/piwit_$(version)_amd64.deb" --include=mosquitto,mosquitto-clients,iproute2 "$suite" "$root" "${sources[@]}"
  passed "the package installs"
  as_root cp -a "$cache/image/state/$model"/{models,cache} examples/{docs,devices.toml} "$root/var/lib/piwit/"

  as_root unshare --net --pid --fork --mount-proc="$root/proc" --propagation private chroot "$root" sh -ec '
    ip link set lo up
    echo "127.0.0.1 localhost" >/etc/hosts
    mosquitto -d
    chown -R piwit: /var/lib/piwit
    sed -i "s/^# model = .*/model = \"$0\"/" /etc/piwit/piwit.toml
    runuser -u piwit -- $(sed -n "s/^ExecStart=//p" /usr/lib/systemd/system/piwit.service) 2>/tmp/log &
    ask() { mosquitto_rr -t "piwit/$1" -e test/reply -W 5 -m "$2"; }
    for try in $(seq 60); do ask ask "How often is the intake filter replaced?" >/tmp/answer && grep -q six /tmp/answer && break; sleep 1; done
    ask intent "switch off the loft fan" >/tmp/command
    dpkg --purge piwit >/dev/null 2>&1' "$model" 2>"$scratch/deb.log" || die "$(cat "$scratch/deb.log" "$root/tmp/log")"
  check "a command is understood" holds '.intents[0].targets == ["fan.loft"]' cat "$root/tmp/command"
  check "a question is answered" holds '.answer | contains("six months")' cat "$root/tmp/answer"
  check "a purge removes the program" test ! -e "$root/usr/bin/piwit"
  check "and keeps the documents" as_root diff -r examples/docs "$root/var/lib/piwit/docs"
  check "and the devices" as_root diff examples/devices.toml "$root/var/lib/piwit/devices.toml"
  as_root rm -rf "$root"
}
