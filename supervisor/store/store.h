/* The database in the state folder: opening it, its schema, and running statements. */
#pragma once

#include <sqlite3.h>

#include "base/json.h"

#define STORE_FILE "crunchbox.db"

struct store;

/* Creates or migrates it. One from a newer release, or a damaged one, is refused untouched. */
int store_open(const char *state_folder, struct store **ret, char **error);

/* Works beside a supervisor or without one. -ENOENT if nothing has run there. */
int store_open_to_read(const char *state_folder, struct store **ret, char **error);

void store_free(struct store *store);
DEFINE_CLEANUP(struct store *, store_free)

enum store_durability {
    STORE_LAZY,    /* A power cut may take it back. The database stays whole. */
    STORE_DURABLE, /* On the disk, with everything before it, when the commit returns. */
};

/*
 * Writes go between these two. After a statement fails the rest do nothing, and store_commit()
 * takes them all back and fails with -EIO.
 */
void store_begin(struct store *store, enum store_durability durability);
int store_commit(struct store *store);

/* Why the last commit failed, or NULL if it did not. */
const char *store_failure(const struct store *store);

/*
 * Binds one argument for each letter of `types`: s a string or NULL, i an int64_t, d a double (NaN
 * is NULL), j a JSON value or NULL.
 */
void store_write(struct store *store, const char *sql, const char *types, ...);

/* Calls `handler` for each row. Fails with -EIO, and then store_read_failure() says why. */
typedef void (*store_row_handler)(sqlite3_stmt *row, void *userdata);
int store_read(struct store *store, store_row_handler handler, void *userdata, const char *sql,
               const char *types, ...);

/* As store_read(), where the handler's `userdata` is a new array for it to append to. */
int store_read_list(struct store *store, store_row_handler handler, json_t **ret, const char *sql,
                    const char *types, ...);

const char *store_read_failure(const struct store *store);

/* A column, as "" if it is NULL. */
const char *store_text(sqlite3_stmt *row, int column);

/* A new value from a column that holds JSON. NULL if it does not. */
json_t *store_json(sqlite3_stmt *row, int column);
