/* The table of events. */
#include "supervisor/store/events.h"

int events_write(struct store *store, const json_t *events)
{
    const json_t *event;
    size_t i;

    store_begin(store, STORE_LAZY);
    json_array_foreach(events, i, event)
        store_write(store,
                    "INSERT INTO events (time, severity, subject, message) VALUES (?, ?, ?, ?)",
                    "dsss", json_get_reading(event, "time"), json_get_text(event, "severity"),
                    json_get_text(event, "subject"), json_get_text(event, "message"));
    store_write(store, "DELETE FROM events WHERE id <= (SELECT max(id) FROM events) - ?", "i",
                (int64_t)EVENTS_KEPT);
    return store_commit(store);
}

static void append_row(sqlite3_stmt *row, void *userdata)
{
    json_t *event =
        json_pack("{s:f, s:o, s:o, s:o}", "time", sqlite3_column_double(row, 1), "severity",
                  json_text(store_text(row, 2)), "subject", json_text(store_text(row, 3)),
                  "message", json_text(store_text(row, 4)));

    json_array_append_new(userdata, event);
}

int events_read(struct store *store, int64_t limit, json_t **ret)
{
    return store_read_list(store, append_row, ret,
                           "SELECT * FROM (SELECT id, time, severity, subject, message FROM events "
                           "ORDER BY id DESC LIMIT ?) ORDER BY id",
                           "i", limit);
}
