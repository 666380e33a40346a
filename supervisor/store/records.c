/* The table of records. */
#include "supervisor/store/records.h"

#include <math.h>

#include "kernels/api/catalog.h"

void records_consider(struct store *store, const json_t *entry)
{
    const struct kernel_info *kernel = catalog_find(json_get_text(entry, "kernel") ?: "");
    const json_t *result = json_object_get(entry, "result");

    if (!kernel || !kernel->record_measure ||
        isnan(json_get_reading(result, kernel->record_measure)))
        return;
    store_write(store,
                "INSERT INTO records (time, job, measure, value, found_at) "
                "SELECT ?1, ?2, ?3, ?4, ?5 WHERE NOT EXISTS "
                "(SELECT 1 FROM records WHERE job = ?2 AND measure = ?3 AND value >= ?4)",
                "dssds", json_get_reading(entry, "time"), json_get_text(entry, "job"),
                kernel->record_measure, json_get_reading(result, kernel->record_measure),
                json_get_text(result, kernel->record_place));
}

static void append_record(sqlite3_stmt *row, void *userdata)
{
    json_t *record = json_pack(
        "{s:f, s:o, s:o, s:o, s:o}", "time", sqlite3_column_double(row, 0), "job",
        json_text(store_text(row, 1)), "measure", json_text(store_text(row, 2)), "value",
        json_reading(sqlite3_column_double(row, 3)), "found_at", json_text(store_text(row, 4)));

    json_array_append_new(userdata, record);
}

int records_read(struct store *store, int64_t limit, json_t **ret)
{
    return store_read_list(store, append_record, ret,
                           "SELECT time, job, measure, value, found_at FROM records "
                           "ORDER BY id DESC LIMIT ?",
                           "i", limit);
}
