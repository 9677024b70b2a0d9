# shellcheck shell=bash disable=SC2154 # image/test sets $scratch, and power_on the ports.
# TLS and the broker's accounts on a new card, whose packets go into $scratch/packets.

# as_plug pub|sub FLAG...: as a device without TLS.
as_plug() { "mosquitto_$1" -V 5 -h 127.0.0.1 -p "$mqtt_port" -u plug -P "$plug_password" "${@:2}"; }
is_denied_to_plug() { grep -i "not authori" <(as_plug pub -q 1 -t "$1" -m '"unlock the door"' 2>&1); }
was_on_the_wire() { grep -aF -- "$1" "$scratch/packets"; }
shown_fingerprint() { openssl s_client -connect "127.0.0.1:$1" </dev/null 2>&- | openssl x509 -noout -fingerprint -sha256 | cut -d= -f2; }

check_secure() {
  local topic port
  check "port 80 leads to the page, and explains the warning" grep -zE 'href="https://shed.local/".*will warn' \
    <(curl -s --noproxy '*' -H 'Host: shed.local' "http://127.0.0.1:$http_port/")
  for port in "$https_port" "$mqtts_port"; do
    check "status.txt has the fingerprint that a client sees" boot_file_has status.txt "$(shown_fingerprint "$port" | grep :)"
  done

  plug_password=$(page api/accounts --data-raw '{"name":"plug","role":"device","topic":"plug"}' | jq -er .password)
  check "a device logs in without TLS, and reports" as_plug pub -r -t stat/plug/POWER -m plain-report
  check "which the broker has" grep plain-report <(mqtt sub -t stat/plug/POWER -C 1 -W 30)
  for topic in piwit/{,node/shed/}{say,ask,search,intent,classify,extract,generate,generate/cancel,docs/{add,remove,list,exclude,include}}; do
    is_denied_to_plug "$topic" >/dev/null || die "a device may use $topic"
  done
  passed "it is refused on every request topic"
  check "and can read none of piwit's" test -z "$(as_plug sub -t 'piwit/#' -W 15 2>&-)"
  check "the page answers a question" holds '.answer' page api/say --data-raw '{"text":"How often is the intake filter replaced?","ttl":900}'

  check "the capture has the device's report" was_on_the_wire plain-report
  check "but not the owner's password" fails was_on_the_wire "$password"
  check "nor the question" fails was_on_the_wire "intake filter"
  check "nor its answer" fails was_on_the_wire "six months"
  check "the owner's password is refused without TLS" is_refused -u piwit -P "$password"
}
