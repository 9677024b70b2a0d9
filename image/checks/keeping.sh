# shellcheck shell=bash disable=SC2154 # image/test-update sets $scratch.
# Damaged models, and a backup on a new card.

check_model() {
  local file=$scratch/spoilt.gguf
  head -c 1M /dev/urandom >"$file"
  check "a file that is no model is refused" holds '.error.message | contains("damaged")' upload 'model?name=noise.gguf' "$file"

  # Only running it shows what is wrong with this one.
  cp "$cache/image/pulled/models/$model.gguf" "$file"
  dd if=/dev/urandom of="$file" bs=1M seek=40 count=20 conv=notrunc status=none
  check "one with spoilt weights is installed" holds '.status == "ok"' upload 'model?name=spoilt.gguf' "$file"
  check "and chosen" holds '.status == "ok"' page 'api/model?name=spoilt&anyway=true' -X POST
  await "it fails the self-test" boot_file_has status.txt "PROBLEM: Refused: the self-test of spoilt failed"
  await "the old model serves" holds ".status == \"online\" and .model == \"$model\" and .problems.model" health
  check_main_job

  log_in
  check "the old one is chosen again" holds '.status == "ok"' page "api/model?name=$model&anyway=true" -X POST
  await "and the problem is gone" holds '.status == "online" and .problems == {}' health
}

answers() {
  local text
  for text in "Where is the winch key?" "How often is the intake filter replaced?"; do
    send ask "{\"text\":\"$text\",\"ttl\":900}" | jq -ce 'select(.status == "ok") | [.answer, [.sources[] | .doc, .quote]]'
  done
  for text in "switch off the loft fan" "give the fish 3 grams of flakes"; do
    send intent "{\"text\":\"$text\",\"ttl\":900}" | jq -ce 'select(.status == "ok") | .intents | map(del(.confidence))'
  done
}

check_restore() {
  await_ready
  answers >"$scratch/answers"
  log_in
  page 'api/backup?secrets=true' -f -o "$scratch/restore.zip"
  send docs/remove '{"name":"winch.txt"}' >/dev/null
  check "the page takes a backup" holds '.status == "ok"' upload backup "$scratch/restore.zip"
  await "and a removed document is back" inside 'grep bench /var/lib/piwit/docs/winch.txt'
  power_off

  flash
  printf '%s\n' "password = '$password'" "ssh_key = '$(cat "$scratch/key.pub")'" "ssh_user = 'owner'" "threads = 1" >"$scratch/piwit.toml"
  on_boot mcopy -o "$scratch"/{piwit.toml,restore.zip} ::
  power_on virt
  await "a new card restores it, and restarts for its settings" has_booted_twice
  await_ready
  check "it gives the same answers" diff "$scratch/answers" <(answers)
  await "it has the old box's name" boot_file_has status.txt shed.local
  check "and its Wi-Fi" inside 'grep psk= /run/piwit/private/wpa_supplicant.conf'
  await "status.txt tells of the restore" boot_file_has status.txt "The backup is restored"
  check_units
}
