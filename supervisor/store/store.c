/* Running statements. */
#include "supervisor/store/store.h"

#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "supervisor/store/connection.h"
#include "supervisor/store/salvage/soundness.h"

static void bind_one(sqlite3_stmt *statement, int place, char type, va_list *arguments)
{
    if (type == 's') {
        sqlite3_bind_text(statement, place, va_arg(*arguments, const char *), -1, SQLITE_STATIC);
    } else if (type == 'i') {
        sqlite3_bind_int64(statement, place, va_arg(*arguments, int64_t));
    } else if (type == 'd') {
        sqlite3_bind_double(statement, place, va_arg(*arguments, double));
    } else {
        const json_t *value = va_arg(*arguments, const json_t *);

        sqlite3_bind_text(statement, place, value ? json_line(value) : NULL, -1, free);
    }
}

static int run(struct store *store, store_row_handler handler, void *userdata, const char *sql,
               const char *types, va_list *arguments, char **failure)
{
    CLEANUP(sqlite3_finalizep) sqlite3_stmt *statement = NULL;

    if (!store->db)
        return fail(failure, -EIO, "%s", store->trouble);

    int code = sqlite3_prepare_v2(store->db, sql, -1, &statement, NULL);
    if (code == SQLITE_OK) {
        for (int i = 0; types[i]; i++)
            bind_one(statement, i + 1, types[i], arguments);
        while ((code = sqlite3_step(statement)) == SQLITE_ROW)
            if (handler)
                handler(statement, userdata);
    }
    if (code == SQLITE_DONE)
        return 0;
    connection_fail(store, failure);
    return -EIO;
}

int store_read(struct store *store, store_row_handler handler, void *userdata, const char *sql,
               const char *types, ...)
{
    va_list arguments;

    if (!store_is_readable(store))
        return fail(&store->read_failure, -EIO, "%s", store->trouble);
    va_start(arguments, types);
    int r = run(store, handler, userdata, sql, types, &arguments, &store->read_failure);
    va_end(arguments);
    return r;
}

int store_read_anyway(struct store *store, store_row_handler handler, void *userdata,
                      const char *sql, const char *types, ...)
{
    va_list arguments;

    va_start(arguments, types);
    int r = run(store, handler, userdata, sql, types, &arguments, &store->read_failure);
    va_end(arguments);
    return r;
}

int store_read_list(struct store *store, store_row_handler handler, json_t **ret, const char *sql,
                    const char *types, ...)
{
    CLEANUP(json_decrefp) json_t *list = json_array();
    va_list arguments;

    va_start(arguments, types);
    int r = run(store, handler, list, sql, types, &arguments, &store->read_failure);
    va_end(arguments);
    if (r == 0)
        *ret = TAKE(list);
    return r;
}

void store_write(struct store *store, const char *sql, const char *types, ...)
{
    va_list arguments;

    if (store->failure)
        return;
    va_start(arguments, types);
    run(store, NULL, NULL, sql, types, &arguments, &store->failure);
    va_end(arguments);
}

static void write_script(struct store *store, const char *sql)
{
    if (!store->failure && sqlite3_exec(store->db, sql, NULL, NULL, NULL) != SQLITE_OK)
        connection_fail(store, &store->failure);
}

void store_begin(struct store *store, enum store_durability durability)
{
    text_replace(&store->failure, NULL);
    if (store_look(store) != STORE_SOUND)
        text_replace(&store->failure, store->trouble);
    write_script(store, durability == STORE_DURABLE ? "PRAGMA synchronous = FULL"
                                                    : "PRAGMA synchronous = NORMAL");
    write_script(store, "BEGIN IMMEDIATE");
}

int store_commit(struct store *store)
{
    write_script(store, "COMMIT");
    if (store->failure && store->db && !sqlite3_get_autocommit(store->db))
        sqlite3_exec(store->db, "ROLLBACK", NULL, NULL, NULL);
    connection_end_write(store);
    return store->failure ? -EIO : 0;
}

const char *store_failure(const struct store *store)
{
    return store->failure;
}

const char *store_read_failure(const struct store *store)
{
    return store->read_failure;
}

const char *store_text(sqlite3_stmt *row, int column)
{
    return (const char *)sqlite3_column_text(row, column) ?: "";
}

json_t *store_json(sqlite3_stmt *row, int column)
{
    return json_loads(store_text(row, column), JSON_DECODE_ANY, NULL);
}
