/*
 * The files in a job's input folder. Each gets the next number as it arrives, and a ledger deals
 * those numbers as it does any range. A file that changes is a new arrival.
 *
 * The folder is only ever listed: no file in it is opened, moved or removed.
 */
#pragma once

#include "base/u128.h"
#include "store/store.h"

struct inbox;

/* New numbers start no lower than `first_free`. */
int inbox_open(struct store *store, const char *job, const char *kernel, u128 first_free,
               struct inbox **ret, char **error);
void inbox_free(struct inbox *inbox);

/*
 * Lists the folder, unless that was done a moment ago. With `lets_settle`, a file that may still be
 * growing waits for a later look.
 */
void inbox_look(struct inbox *inbox, const char *folder, bool lets_settle, uint64_t now_usec);

/* Within a transaction: writes every file that it knows. */
void inbox_rewrite(const struct inbox *inbox);

/* Why the last look found nothing, or NULL if it went well. */
const char *inbox_trouble(const struct inbox *inbox);

/* Every number so far is below this. */
u128 inbox_end(const struct inbox *inbox);

/* NULL if that file has since gone or changed. It lasts until the next look. */
const char *inbox_name(const struct inbox *inbox, u128 number);
