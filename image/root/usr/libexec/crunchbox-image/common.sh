#!/bin/sh
# What the image's scripts share.
set -eu

NOTICES=/run/crunchbox-notices
GRUBENV=/efi/EFI/debian/grubenv
export PROFILE_SEEN=/run/crunchbox-network/profile-seen

# Usage: notice SUBJECT WORDS... Puts a line on the status page until the next boot.
notice() {
    subject=$1
    shift
    echo "$*" >&2
    mkdir -p $NOTICES
    echo "$*" >"$NOTICES/$subject"
}

withdraw_notice() {
    rm -f "$NOTICES/$1"
}

# Takes grub-editenv's commands.
boot_variables() {
    grub-editenv $GRUBENV "$@"
}

# One line that changes with the profile and its misnamed twin.
profile_fingerprint() {
    # shellcheck disable=SC2005,SC2046 # This joins the lines.
    echo $(cksum /etc/crunchbox/profile.ini /etc/crunchbox/profile.ini.txt 2>/dev/null)
}

# The addresses that others can reach this rig by, one a line.
addresses() {
    ip -oneline address show scope global | awk '{ sub("/.*", "", $4); print $4 }'
}
