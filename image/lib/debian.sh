# shellcheck shell=bash disable=SC2154 # scripts/lib.sh sets $cache.
# Debian's part of the image: the mirrors, the cached root file systems, and running arm64 programs.

suite=trixie
# A cached stage older than this is built again, so that an image has recent security fixes.
stage_days=14

# mirror LABEL: the address that this machine's apt uses for that archive.
mirror() {
  # shellcheck disable=SC2016 # apt fills in the field.
  apt-get indextargets --format '$(REPO_URI)' "Label: $1" | sed -n 1p
}

# Sets $sources for mmdebstrap.
find_sources() {
  need mmdebstrap debian-archive-keyring
  [[ -n ${DEBIAN_MIRROR:-$(mirror Debian)} ]] || apt-get update -qq
  debian=${DEBIAN_MIRROR:-$(mirror Debian)}
  local security=${DEBIAN_SECURITY_MIRROR:-$(mirror Debian-Security)}
  [[ $debian && $security ]] || die "apt names no Debian mirror; set DEBIAN_MIRROR and DEBIAN_SECURITY_MIRROR"
  signed='[signed-by=/usr/share/keyrings/debian-archive-keyring.gpg]'
  sources=(
    "deb $signed $debian $suite main non-free-firmware"
    "deb $signed $security $suite-security main non-free-firmware"
  )
}

# with_arm64 COMMAND...: runs it in a mount namespace in which arm64 programs start.
with_arm64() {
  need arch-test
  if arch-test arm64 >/dev/null; then
    unshare --mount "$@"
    return
  fi
  need qemu-user-static
  # QEMU's default CPU has pointer authentication, which Debian uses and which is slow to emulate.
  # shellcheck disable=SC2016 # The inner shell expands these.
  QEMU_CPU=cortex-a72 unshare --mount sh -ec '
    binfmt=/proc/sys/fs/binfmt_misc
    mount -t binfmt_misc none $binfmt
    [ -e $binfmt/qemu-aarch64 ] || cat /usr/lib/binfmt.d/qemu-aarch64.conf >$binfmt/register
    exec "$@"' sh "$@"
}

# stage NAME COMMAND...: sets $stage to a cached tar file, which the mmdebstrap command writes to stdout.
stage() {
  local name=$1
  shift
  stage=$cache/image/$name-$(printf '%s\n' "$@" | sha256sum | cut -c1-16).tar
  [[ -z $(find "$stage" -mtime "-$stage_days" 2>/dev/null) ]] || return 0
  say "Fetching $name"
  mkdir -p "$cache/image"
  rm -f "$cache/image/$name"-????????????????.tar*
  "$@" >"$stage.part"
  mv "$stage.part" "$stage"
}

# The slow stage: Debian for arm64, with the packages in image/packages.
system_stage() {
  stage system with_arm64 mmdebstrap --mode=root --arch=arm64 --variant=essential \
    --include="$(grep -v '^#' image/packages | xargs)" \
    --dpkgopt='path-exclude=/usr/share/man/*' --dpkgopt='path-exclude=/usr/share/info/*' \
    --dpkgopt='path-exclude=/usr/share/locale/*' --dpkgopt='path-exclude=/usr/share/doc/*' \
    --dpkgopt='path-include=/usr/share/doc/*/copyright' \
    "$suite" - "${sources[@]}"
}
