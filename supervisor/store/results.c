/* The table of results. */
#include "store/results.h"

#include "store/records.h"

#define SELECT "SELECT id, time, job, kernel, slot, gpu, unit, result, seconds FROM results "

struct visit {
    void (*handler)(const json_t *entry, void *userdata);
    void *userdata;
};

void results_write(struct store *store, const json_t *entry)
{
    store_write(store,
                "INSERT INTO results (time, job, kernel, slot, gpu, unit, result, seconds) "
                "VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                "dssssjjd", json_get_reading(entry, "time"), json_get_text(entry, "job"),
                json_get_text(entry, "kernel"), json_get_text(entry, "slot"),
                json_get_text(entry, "gpu"), json_object_get(entry, "unit"),
                json_object_get(entry, "result"), json_get_reading(entry, "seconds"));
    records_consider(store, entry);
}

static json_t *entry_of(sqlite3_stmt *row)
{
    return json_pack("{s:I, s:f, s:o, s:o, s:o, s:o, s:o?, s:o?, s:f}", "id",
                     (json_int_t)sqlite3_column_int64(row, 0), "time",
                     sqlite3_column_double(row, 1), "job", json_text(store_text(row, 2)), "kernel",
                     json_text(store_text(row, 3)), "slot", json_text(store_text(row, 4)), "gpu",
                     json_text((const char *)sqlite3_column_text(row, 5)), "unit",
                     store_json(row, 6), "result", store_json(row, 7), "seconds",
                     sqlite3_column_double(row, 8));
}

static void visit_row(sqlite3_stmt *row, void *userdata)
{
    CLEANUP(json_decrefp) json_t *entry = entry_of(row);
    struct visit *visit = userdata;

    visit->handler(entry, visit->userdata);
}

int results_each(struct store *store, void (*handler)(const json_t *entry, void *userdata),
                 void *userdata)
{
    struct visit visit = {handler, userdata};

    return store_read(store, visit_row, &visit, SELECT "ORDER BY id", "");
}

static void append_row(sqlite3_stmt *row, void *userdata)
{
    json_array_append_new(userdata, entry_of(row));
}

int results_page(struct store *store, int64_t before, int64_t limit, json_t **ret)
{
    return store_read_list(store, append_row, ret, SELECT "WHERE id < ? ORDER BY id DESC LIMIT ?",
                           "ii", before, limit);
}
