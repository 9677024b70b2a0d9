# shellcheck shell=bash disable=SC2154,SC2016 # image/test sets $scratch, and the guest's shell expands what it is given.
# Power cuts, and a data partition that is full or damaged.

check_power() {
  local docs=$scratch/docs n
  prepare_card
  cp -r examples/docs "$docs"
  # Some that take long to copy, and enough to take long to index.
  for n in 1 2 3; do
    echo "<p>Drawing $n.</p><!-- $(head -c 6M /dev/urandom | base64) -->" >"$docs/drawing-$n.html"
  done
  for n in $(seq 20); do echo "Crate $n holds $((n * 7)) bolts." >"$docs/crate-$n.txt"; done
  on_boot mcopy -o -s "$docs" ::

  cut_at "growing the data partition" "resizing filesystem"
  cut_at "applying the settings" "Starting piwit-setup" 2
  cut_at "taking the documents" "Starting piwit-inbox" 3
  power_on virt
  await "power cut while reading the documents" holds '.documents | .unread > 0 or .embedded < .passages' health
  power_off
  power_on virt
  await "piwit is online" holds '.status == "online"' health
  printf 'The winch key is under the bench.' >"$docs/winch.txt"
  check "a document is added" holds '.status == "ok"' send docs/add "$(jq -Rc '{name: "winch.txt", text: .}' "$docs/winch.txt")"
  power_off
  passed "power cut while indexing it"

  power_on virt
  await_ready
  check "every document is whole" diff <(cd "$docs" && sha256sum -- * | sort) <(inside 'cd /var/lib/piwit/docs; sha256sum *' | sort)
  check "every document is indexed" holds ".documents.files == $(find "$docs" -type f | wc -l)" health
  check_first_boot
  rm -r "$docs"
}

# cut_at WHAT CONSOLE-PATTERN [SECONDS-LATER]
cut_at() {
  power_on virt
  pause=0.05 await "power cut while $1" console_has "$2"
  sleep "${3:-0}"
  power_off
}

check_damage() {
  prepare_card
  power_on virt
  await "the documents are taken" inside 'systemctl is-active piwit-inbox'
  inside 'fallocate -l "$(($(df --output=avail -m /data | tail -1) - 16))M" /data/filler'
  await "a full data partition is reported" boot_file_has status.txt "partition is full"
  inside 'rm /data/filler; sync'
  power_off

  dd if=/dev/zero of="$scratch/card.img" bs=4K count=1 oflag=seek_bytes seek="$(partition 4 start)" conv=notrunc status=none
  power_on virt
  await "a damaged data partition is reported" boot_file_has status.txt "partition is damaged"
  await "the cable still works" inside true
  inside sync
  power_off

  on_boot mcopy - ::repair.txt </dev/null
  power_on virt
  await "after the repair, the documents are there" inside 'systemctl is-active piwit-card; grep "six months" /var/lib/piwit/docs/*'
  await "and so is the password" mqtt pub -t test -n
}
