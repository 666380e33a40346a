#!/bin/sh
# What the scripts that mount partitions share. A step that fails is tried again, because a sound disk
# can fail for a while, as when USB resets it. All that the tools say is kept.
# shellcheck source=image/root/usr/libexec/crunchbox-image/common.sh
. /usr/libexec/crunchbox-image/common.sh

DISK_LOG=/run/crunchbox-disk.log
PAUSES_SEC="1 2 4 8 15 30 60"
# The exit status of a try that no later one can improve on.
FINAL=3

log() {
    read -r uptime _ </proc/uptime
    printf '[%s] %s\n' "$uptime" "$*" >>$DISK_LOG
    printf '%s\n' "$*" >&2
}

# Usage: logged COMMAND... Leaves its output in `said`.
logged() {
    exit_status=0
    said=$("$@" 2>&1) || exit_status=$?
    log "$*: status $exit_status${said:+
$said}"
    return $exit_status
}

# Usage: explain WORDS. Prints them as a cause, with the last command's own reason, and fails.
explain() {
    # mount ends with a hint, which is indented.
    reason=$(printf '%s\n' "$said" | grep '^[^[:space:]]' | tail -n 1)
    echo "$1 (${reason:-status $exit_status})"
    return 1
}

# Usage: keep_trying COMMAND
# COMMAND gets the number of the try, and prints why it fails. That is left in `cause`.
keep_trying() {
    try=0
    for pause_sec in 0 $PAUSES_SEC; do
        [ "$pause_sec" = 0 ] || sleep "$pause_sec"
        try=$((try + 1))
        cause=$("$1" $try) && return
        [ $? != $FINAL ] || break
    done
    log "gave up: $cause"
    return 1
}

# Usage: mount_fat PARTITION FOLDER OPTIONS
mount_fat() {
    # This also clears the mark of a power cut, for which Windows would offer a repair.
    logged fsck.vfat -a "/dev/crunchbox/$1" || true
    logged mount -t vfat -o "noatime,nodev,nosuid,$3" "/dev/crunchbox/$1" "$2" ||
        explain "it cannot be mounted"
}
