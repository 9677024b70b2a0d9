# shellcheck shell=bash disable=SC2154,SC2016 # image/test sets $scratch, and the guest's shell expands what it is given.
# A first boot on each board, and what a running box does for itself.

check_first_boot() {
  await_ready
  check_main_job
  check_units
  await "status.txt says online" boot_file_has status.txt "State: online"
  on_boot mtype ::status.txt
  check "it has the address" boot_file_has status.txt 10.0.2.15
  check "it has the self-test" boot_file_has status.txt "$model passed"
  check "it has the exam" boot_file_has status.txt "Exam: $model passed"
  check "it has no problem" fails boot_file_has status.txt PROBLEM
  check "the secrets are blanked" test "$(boot_file_has piwit.toml 'password = ""' | wc -l)" = 2
  check "the data partition fills the card" inside '[ "$(df --output=size -m /data | tail -1)" -gt 1400 ]'
  check "the system and boot partitions are read-only" inside '! touch /etc/x 2>&- && ! touch /boot/firmware/x 2>&-'
}

check_raspi4b() {
  prepare_card
  power_on raspi4b
  check_first_boot
  check "the machine id is the board's" inside 'md5sum /proc/device-tree/serial-number | grep -Ff /etc/machine-id'
}

check_virt() {
  prepare_card
  mkfs.vfat -C "$scratch/stick.img" 8192 >/dev/null
  echo "The ladder hangs in the boathouse." | mcopy -i "$scratch/stick.img" - ::ladder.txt
  watchdog=reset power_on virt -object "filter-dump,id=dump,netdev=net,file=$scratch/packets" \
    -device qemu-xhci -drive "if=none,id=stick,format=raw,file=$scratch/stick.img" -device usb-storage,drive=stick
  check_first_boot
  check "the USB stick's document is found" holds '.sources[0].doc == "ladder.txt"' send search "ladder"
  check "the name is announced by mDNS" grep -F shed.local <(tcpdump -nr - udp port 5353 <"$scratch/packets" 2>&-)
  check "and so is the conversation agent" grep -F _wyoming._tcp <(tcpdump -nr - udp port 5353 <"$scratch/packets" 2>&-)
  check "an anonymous client is refused" is_refused
  check "a wrong password is refused" is_refused -u piwit -P wrong
  check_page
  check_secure
  check_wifi
  send docs/remove '{"name":"house-notes.txt"}' >/dev/null

  inside 'systemctl kill --kill-whom=main --signal=STOP piwit'
  await "a frozen piwit is restarted by the watchdog" inside 'journalctl -u piwit | grep "Watchdog timeout"
    [ "$(systemctl show --value -p NRestarts piwit)" = 1 ] && systemctl is-active piwit'
  await_ready

  # With no time-out of the kernel's own, only the hardware can do it.
  inside 'echo 0 >/proc/sys/kernel/panic; systemd-run -q --on-active=1 sh -c "echo c >/proc/sysrq-trigger"'
  await "the kernel panics" console_has "Kernel panic"
  await "the hardware watchdog resets it" has_booted_twice
  await_ready
  check_main_job
  check "the device's account has outlasted the reset" as_plug pub -t stat/plug/POWER -m ON
  check "the timer has outlasted the reset" holds '.timers.running == 1' health
  check "a removed document has not come back" holds 'all(.documents[]; .doc != "house-notes.txt")' send docs/list '{}'
  check_units
  check_bridge_from_page
}

check_bridge_from_page() {
  local toaster='[{"ieee_address":"0x01","friendly_name":"Toaster","type":"Router","definition":{"exposes":[{"type":"switch",
    "features":[{"type":"binary","name":"state","property":"state","access":7,"value_on":"ON","value_off":"OFF"}]}]}}]'
  mqtt pub -r -t zigbee2mqtt/bridge/devices -m "$toaster"
  page api/session --data-raw "$password" >/dev/null
  check "the page takes a bridge" holds '.status == "ok"' page api/settings --data-raw '{"zigbee2mqtt.base_topic":"zigbee2mqtt"}'
  await "piwit restarts, and has the bridge's device" has_toaster
  check "the setting is on the card" boot_file_has piwit.toml 'base_topic = "zigbee2mqtt"'
}

has_toaster() {
  page api/session --data-raw "$password" &&
    holds 'any(.devices[]; .name == "Toaster" and .source == "from Zigbee2MQTT")' page api/devices
}

check_page() {
  check "the page has the card's certificate" grep -F '<title>piwit' <(page "")
  check "it wants a log-in" holds '.status == "error"' page api/health
  check "it takes the box's password" holds '.status == "ok"' page api/session --data-raw "$password"
  check "it sets a timer" holds '.results[0].outcome == "done"' page api/say --data-raw '{"text":"set a timer for two hours","ttl":900}'
  check "nothing is wrong" holds '.health.problems == {}' page api/health
}

is_refused() { grep -i "not authori" <(mosquitto_pub -h 127.0.0.1 -p "$mqtt_port" -t test -n "$@" 2>&1); }

# The kernel simulates two radios, and the second one is the router.
check_wifi() {
  inside 'modprobe mac80211_hwsim radios=2; udevadm settle
    systemctl stop piwit-wifi
    shared=$(sed -n "s/^macaddr=//p" /usr/lib/firmware/brcm/brcmfmac43455-sdio.raspberrypi,5-model-b.txt)
    ip link set wlan0 down; ip link set wlan0 address "$shared"
    systemctl start piwit-wifi
    printf "%s\n" "network={" "ssid=\"Café\"" "psk=\"tulip-season\"" mode=2 frequency=2412 proto=RSN key_mgmt=WPA-PSK } >/run/router
    wpa_supplicant -B -i wlan1 -c /run/router >/dev/null 2>&1'
  check "a radio with the address that all Pi 5s share gets its own" inside 'grep ^02: /sys/class/net/wlan0/address'
  await "Wi-Fi joins a simulated network" boot_file_has status.txt "Wi-Fi: connected"
  await "with no DHCP there, it takes a link-local address" boot_file_has status.txt 169.254.
}
