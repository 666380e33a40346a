/*
 * Which numbers of a kernel job are done, under way or still to do. Each is in exactly one unit.
 *
 * Memory leads and the database follows, a whole consistent state to a commit. So after a power cut
 * or a full disk some work may be done again, and none is ever skipped or counted twice.
 */
#pragma once

#include "kernels/catalog/catalog.h"
#include "split/crew.h"
#include "store/inbox.h"
#include "store/store.h"

/* With this many results that the disk has refused, no more units are dealt. */
#define LEDGER_UNWRITTEN_MAX 1024

/* Owned by its ledger. */
struct unit {
    u128 start;
    u128 count;
    char *name;          /* Of its file, once it has been taken. NULL in a plain range. */
    json_t *checkpoint;  /* NULL: none yet. */
    struct split *split; /* While workers hold portions of it, and theirs: see claim.h. */
    bool is_taken;
    bool is_unwritten;
};

struct ledger;

enum ledger_supply {
    LEDGER_READY,
    LEDGER_ALL_TAKEN,
    LEDGER_DISK_FULL,
    LEDGER_FINISHED,
};

/* All the ledgers of a store. Zero-initialise it but for `store`. */
struct ledgers {
    struct store *store;
    struct ledger **items;
    size_t count;
    bool is_gathering; /* Changes wait for ledgers_flush(), which then costs one write for all. */
};

/* A range is known by its job, kernel and start, so its end may move. It lives as long as
 * `ledgers`. */
int ledgers_find(struct ledgers *ledgers, const char *job, const char *kernel, u128 start,
                 struct ledger **ret, char **error);

/* Writes whatever the disk refused before. */
int ledgers_flush(struct ledgers *ledgers);

/*
 * For a store whose database has been replaced: writes all that is in memory, in place of any rows
 * that it has for the same ranges and files. After a failure ledgers_flush() tries again.
 */
int ledgers_rewrite(struct ledgers *ledgers);

void ledgers_clear(struct ledgers *ledgers);

/* The files that this ledger's numbers stand for. The ledger owns them. */
int ledger_inbox(struct ledger *ledger, struct inbox **ret, char **error);

/* The workers that take from it. */
struct crew *ledger_crew(struct ledger *ledger);

enum ledger_supply ledger_supply(const struct ledger *ledger, u128 end);

/* The lowest unit that someone left unfinished, else a new one of up to `size`. NULL unless ready.
 */
struct unit *ledger_take(struct ledger *ledger, u128 end, u128 size);

/* A NULL checkpoint starts the unit over. */
void ledger_checkpoint(struct ledger *ledger, struct unit *unit, json_t *checkpoint);

/* Retires and frees the unit. `entry` is as results.h has it, less what the ledger knows. */
void ledger_finish(struct ledger *ledger, struct unit *unit, json_t *entry);

/* Retires and frees a unit that is no longer there to be done. */
void ledger_drop(struct ledger *ledger, struct unit *unit);

/* Lets another slot go on with it. */
void unit_release(struct unit *unit);

json_t *unit_to_json(const struct unit *unit);
