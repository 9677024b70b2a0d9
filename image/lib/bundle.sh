# shellcheck shell=bash disable=SC2154 # scripts/lib.sh sets $cache.
# Update bundles, and the key that signs them.

# make_key FILE: a private key, followed by the certificate that boxes check against.
make_key() {
  mkdir -p "$(dirname "$1")"
  (
    umask 077
    openssl req -x509 -newkey rsa:3072 -noenc -days 36500 -subj '/CN=piwit updates' -keyout - -out - 2>/dev/null >"$1.part"
  )
  mv "$1.part" "$1"
}

# An image that is built for a check is signed with a key that signs nothing else.
use_test_key() {
  need openssl
  export PIWIT_SIGNING_KEY=$cache/image/test-signing.pem
  [[ -e $PIWIT_SIGNING_KEY ]] || make_key "$PIWIT_SIGNING_KEY"
}

# make_bundle SYSTEM-IMAGE KEY BUNDLE
make_bundle() {
  need rauc squashfs-tools
  local folder=$scratch/bundle
  mkdir "$folder"
  ln "$1" "$folder/system.img"
  cat >"$folder/manifest.raucm" <<MANIFEST
[update]
$(grep '^compatible=' image/root/etc/rauc/system.conf)
version=$(version)

[bundle]
format=plain

[image.system]
filename=system.img
MANIFEST
  rm -f "$3"
  rauc bundle --cert="$2" --key="$2" --mksquashfs-args='-comp zstd -Xcompression-level 6' "$folder" "$3" >&2
  rm -r "$folder"
}
