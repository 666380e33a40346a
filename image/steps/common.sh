#!/bin/sh
# What the steps of image/build share. They get its variables through the environment.
set -eu

SUITE=trixie
# As in root/usr/lib/repart.d.
export ROOT_SLOT_MIB=2048
PATH=$PATH:/usr/sbin:/sbin

say() {
    echo "image: $*" >&2
}

die() {
    say "$@"
    exit 1
}

# Usage: die_with_log FILE MESSAGE
die_with_log() {
    tail -n 30 "$1" >&2
    die "$2"
}

# The words of list files, without their comments.
listed() {
    sed 's/#.*//' "$@" | xargs
}

# Usage: inside ROOT COMMAND...
inside() {
    # shellcheck disable=SC2016 # The inner shell expands them.
    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin LC_ALL=C.UTF-8 DEBIAN_FRONTEND=noninteractive \
        unshare --mount sh -ec 'mount -t proc proc "$0/proc"; exec chroot "$0" "$@"' "$@"
}

kernel_version() {
    basename "$1"/usr/lib/modules/*
}

# Usage: host_mirror LABEL
host_mirror() {
    # shellcheck disable=SC2016 # This is apt's syntax.
    apt-get indextargets --format '$(REPO_URI)' "Label: $1" | head -n 1
}

package_sources() {
    components="main contrib non-free non-free-firmware"
    mirror=${MIRROR:-$(host_mirror Debian)}
    security=${SECURITY_MIRROR:-$(host_mirror Debian-Security)}
    [ -n "$mirror" ] || die "apt knows no Debian mirror here; run apt-get update, or set MIRROR=URL"
    echo "deb $mirror $SUITE $components"
    if [ -n "$security" ]; then
        echo "deb $security $SUITE-security $components"
    else
        say "there will be no security updates in this image; set SECURITY_MIRROR=URL"
    fi
}

# Usage: bootstrap ROOT MMDEBSTRAP_OPTION...
# The host's apt does the fetching, and nothing of its configuration stays in ROOT.
bootstrap() {
    target=$1
    shift
    package_sources >"$WORK/sources.list"
    apt-config dump | grep -E '^Acquire::(https?::|Check-)' >"$WORK/apt.conf" || true
    INITRD=No mmdebstrap --mode=root --variant=essential --architectures=amd64 \
        --keyring=/usr/share/keyrings/debian-archive-keyring.gpg --aptopt="$WORK/apt.conf" \
        --aptopt='Acquire::Retries "3"' --dpkgopt="$IMAGE/packages/dpkg.cfg" "$@" \
        "$SUITE" "$target" "$WORK/sources.list" >"$WORK/bootstrap.log" 2>&1 ||
        die_with_log "$WORK/bootstrap.log" "the packages could not be installed"
    rm -rf "$target/etc/apt" "$target/var/lib/apt" "$target/var/cache/apt" "$target/var/log/apt"
    rm -f "$target/etc/resolv.conf" "$target/etc/hostname"
}

fingerprint() {
    sha256sum | cut -c 1-16
}
