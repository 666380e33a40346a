/* Writes out what waits in memory, and knows when the disk is full or failing. */
#pragma once

#include "daemon/journal.h"
#include "daemon/place.h"
#include "store/settings.h"

/* Zero-initialise it but for the first four. */
struct disk {
    const char *folder;
    struct settings *settings;
    struct ledgers *ledgers;
    struct journal *journal;
    char *trouble; /* NULL: none. */
    uint64_t next_look_usec;
    bool is_nearly_full;
};

void disk_flush(struct disk *disk, const struct places *places, uint64_t now_usec);
