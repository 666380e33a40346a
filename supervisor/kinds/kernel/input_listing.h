/*
 * The files in a job's input folder that are not done yet. The folder is only ever listed: no file
 * in it is opened, moved or removed.
 */
#pragma once

#include "supervisor/kinds/kernel/inbox.h"

/* Zero-initialise it. */
struct listing {
    struct file_stamp *files; /* Oldest first. Some may have been done since the look. */
    size_t count;
    char *trouble; /* Why the last look may have missed files, or NULL. */
    char *path;
    char *folder; /* The path without links. */
    char *terms;
    uint64_t due_usec; /* Zero it to have the next look made at once. */
};

/* The one that all of a job's slots share. The ledger owns it. */
struct listing *ledger_listing(struct ledger *ledger);

/*
 * Lists the folder, unless that was done a moment ago, and returns whether it did. With
 * `lets_settle`, a file that may still be growing waits for a later look.
 */
bool listing_look(struct ledger *ledger, const char *path, const char *terms, bool lets_settle);

/* Valid until the next look. */
struct inbox_reader listing_reader(struct ledger *ledger);

void listing_forget_files(struct listing *listing);
void listing_clear(struct listing *listing);
