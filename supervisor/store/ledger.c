/* Dealing out a range in units. */
#include "store/ledger.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/strv.h"
#include "base/text.h"
#include "store/results.h"

struct ledger {
    const struct ledgers *all;
    struct store *store;
    char *job;
    char *kernel;
    u128 start;
    u128 next;
    struct unit **units; /* The open ones. */
    size_t n_units;
    json_t *unwritten_results;
    char **retired; /* The starts of units that only the database still has as open. */
    struct inbox *inbox;
    struct crew crew;
    bool owes_commit;
    bool owes_rewrite;
    bool is_damaged;
};

static struct unit *add_unit(struct ledger *ledger, u128 start, u128 count)
{
    struct unit *unit = NEW(struct unit);

    *unit = (struct unit){.start = start, .count = count, .is_unwritten = true};
    *ARRAY_APPEND(ledger->units, ledger->n_units) = unit;
    return unit;
}

static void unit_free(struct unit *unit)
{
    json_decref(unit->checkpoint);
    free(unit->name);
    free(unit);
}

static void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->n_units; i++)
        unit_free(ledger->units[i]);
    free(ledger->units);
    json_decref(ledger->unwritten_results);
    strv_free(ledger->retired);
    inbox_free(ledger->inbox);
    free(ledger->job);
    free(ledger->kernel);
    free(ledger);
}

static u128 read_number(struct ledger *ledger, sqlite3_stmt *row, int column)
{
    u128 number = 0;

    if (u128_parse(store_text(row, column), &number) < 0)
        ledger->is_damaged = true;
    return number;
}

static void load_next(sqlite3_stmt *row, void *userdata)
{
    struct ledger *ledger = userdata;

    ledger->next = read_number(ledger, row, 0);
}

static void load_unit(sqlite3_stmt *row, void *userdata)
{
    struct ledger *ledger = userdata;
    struct unit *unit = add_unit(ledger, read_number(ledger, row, 0), read_number(ledger, row, 1));

    unit->checkpoint = store_json(row, 2);
    unit->is_unwritten = false;
}

static int load(struct ledger *ledger, char **error)
{
    struct u128_text start = u128_text(ledger->start);
    int r = store_read(ledger->store, load_next, ledger,
                       "SELECT next FROM ranges WHERE job = ? AND kernel = ? AND start = ?", "sss",
                       ledger->job, ledger->kernel, start.text);

    if (r == 0)
        r = store_read(ledger->store, load_unit, ledger,
                       "SELECT start, count, checkpoint FROM open_units "
                       "WHERE job = ? AND kernel = ? AND range_start = ?",
                       "sss", ledger->job, ledger->kernel, start.text);
    if (r < 0 || ledger->is_damaged)
        return fail(error, -EIO, "cannot read the job's place in %s: %s", STORE_FILE,
                    r < 0 ? store_read_failure(ledger->store) : "a number is damaged");
    return 0;
}

static void write_changes(struct ledger *ledger)
{
    struct u128_text start = u128_text(ledger->start);
    const json_t *entry;
    size_t i;

    store_write(ledger->store, "REPLACE INTO ranges VALUES (?, ?, ?, ?)", "ssss", ledger->job,
                ledger->kernel, start.text, u128_text(ledger->next).text);
    if (ledger->owes_rewrite)
        store_write(ledger->store,
                    "DELETE FROM open_units WHERE job = ? AND kernel = ? AND range_start = ?",
                    "sss", ledger->job, ledger->kernel, start.text);
    if (ledger->owes_rewrite && ledger->inbox)
        inbox_rewrite(ledger->inbox);
    json_array_foreach(ledger->unwritten_results, i, entry)
        results_write(ledger->store, entry);
    STRV_FOREACH(retired, ledger->retired)
        store_write(ledger->store,
                    "DELETE FROM open_units "
                    "WHERE job = ? AND kernel = ? AND range_start = ? AND start = ?",
                    "ssss", ledger->job, ledger->kernel, start.text, *retired);
    for (i = 0; i < ledger->n_units; i++) {
        const struct unit *unit = ledger->units[i];

        if (unit->is_unwritten || ledger->owes_rewrite)
            store_write(ledger->store, "REPLACE INTO open_units VALUES (?, ?, ?, ?, ?, ?)",
                        "sssssj", ledger->job, ledger->kernel, start.text,
                        u128_text(unit->start).text, u128_text(unit->count).text, unit->checkpoint);
    }
}

static int commit(struct ledger *ledger)
{
    if (ledger->all->is_gathering) {
        ledger->owes_commit = true;
        return 0;
    }
    store_begin(ledger->store, STORE_DURABLE);
    write_changes(ledger);
    ledger->owes_commit = store_commit(ledger->store) < 0;
    if (ledger->owes_commit)
        return -EIO;
    ledger->owes_rewrite = false;
    json_array_clear(ledger->unwritten_results);
    strv_free(TAKE(ledger->retired));
    for (size_t i = 0; i < ledger->n_units; i++)
        ledger->units[i]->is_unwritten = false;
    return 0;
}

int ledgers_find(struct ledgers *ledgers, const char *job, const char *kernel, u128 start,
                 struct ledger **ret, char **error)
{
    for (size_t i = 0; i < ledgers->count; i++) {
        struct ledger *known = ledgers->items[i];

        if (text_equal(known->job, job) && text_equal(known->kernel, kernel) &&
            known->start == start) {
            *ret = known;
            return 0;
        }
    }

    struct ledger *ledger = NEW(struct ledger);
    *ledger = (struct ledger){
        .all = ledgers,
        .store = ledgers->store,
        .job = xstrdup(job),
        .kernel = xstrdup(kernel),
        .start = start,
        .next = start,
        .unwritten_results = json_array(),
    };

    int r = load(ledger, error);
    if (r < 0) {
        ledger_free(ledger);
        return r;
    }
    *ARRAY_APPEND(ledgers->items, ledgers->count) = ledger;
    *ret = ledger;
    return 0;
}

int ledgers_flush(struct ledgers *ledgers)
{
    ledgers->is_gathering = false;
    for (size_t i = 0; i < ledgers->count; i++)
        if (ledgers->items[i]->owes_commit && commit(ledgers->items[i]) < 0)
            return -EIO;
    return 0;
}

int ledgers_rewrite(struct ledgers *ledgers)
{
    for (size_t i = 0; i < ledgers->count; i++)
        ledgers->items[i]->owes_commit = ledgers->items[i]->owes_rewrite = true;
    return ledgers_flush(ledgers);
}

void ledgers_clear(struct ledgers *ledgers)
{
    for (size_t i = 0; i < ledgers->count; i++)
        ledger_free(ledgers->items[i]);
    free(ledgers->items);
    *ledgers = (struct ledgers){0};
}

int ledger_inbox(struct ledger *ledger, struct inbox **ret, char **error)
{
    int r = ledger->inbox ? 0
                          : inbox_open(ledger->store, ledger->job, ledger->kernel, ledger->next,
                                       &ledger->inbox, error);
    if (r == 0)
        *ret = ledger->inbox;
    return r;
}

struct crew *ledger_crew(struct ledger *ledger)
{
    return &ledger->crew;
}

/* One that a lowered end runs through cannot be cut while any of its portions is out. */
static bool is_in_use(const struct unit *unit, u128 end)
{
    return unit->is_taken || (unit->split && unit->start + unit->count > end);
}

static struct unit *lowest_unit(const struct ledger *ledger, u128 end, bool is_taken)
{
    struct unit *lowest = NULL;

    for (size_t i = 0; i < ledger->n_units; i++) {
        struct unit *unit = ledger->units[i];

        if (is_in_use(unit, end) == is_taken && unit->start < (lowest ? lowest->start : end))
            lowest = unit;
    }
    return lowest;
}

enum ledger_supply ledger_supply(const struct ledger *ledger, u128 end)
{
    size_t n_unwritten = json_array_size(ledger->unwritten_results);

    if (n_unwritten >= LEDGER_UNWRITTEN_MAX)
        return LEDGER_DISK_FULL;
    if (ledger->next < end || lowest_unit(ledger, end, false))
        return LEDGER_READY;
    if (lowest_unit(ledger, end, true))
        return LEDGER_ALL_TAKEN;
    return n_unwritten > 0 ? LEDGER_DISK_FULL : LEDGER_FINISHED;
}

/* The job's end has been lowered into this unit. The rest waits in case it is raised again. */
static void cut_unit(struct ledger *ledger, struct unit *unit, u128 end)
{
    add_unit(ledger, end, unit->start + unit->count - end);
    unit->count = end - unit->start;
    json_decref(TAKE(unit->checkpoint));
    unit->is_unwritten = true;
}

struct unit *ledger_take(struct ledger *ledger, u128 end, u128 size)
{
    if (ledger_supply(ledger, end) != LEDGER_READY)
        return NULL;

    struct unit *unit = lowest_unit(ledger, end, false);
    if (!unit) {
        unit = add_unit(ledger, ledger->next, MIN(MAX(size, 1), end - ledger->next));
        ledger->next += unit->count;
    }
    if (unit->count > end - unit->start)
        cut_unit(ledger, unit, end);
    unit->is_taken = true;
    return unit;
}

void ledger_checkpoint(struct ledger *ledger, struct unit *unit, json_t *checkpoint)
{
    json_decref(unit->checkpoint);
    unit->checkpoint = json_incref(checkpoint);
    unit->is_unwritten = true;
    commit(ledger);
}

/* The next commit carries it. Until then, a restart only drops the unit again. */
void ledger_drop(struct ledger *ledger, struct unit *unit)
{
    size_t place = 0;

    while (ledger->units[place] != unit)
        place++;
    ledger->units[place] = ledger->units[--ledger->n_units];
    strv_add(&ledger->retired, u128_text(unit->start).text);
    unit_free(unit);
    ledger->owes_commit = true;
}

void ledger_finish(struct ledger *ledger, struct unit *unit, json_t *entry)
{
    json_object_set_new(entry, "job", json_string(ledger->job));
    json_object_set_new(entry, "kernel", json_string(ledger->kernel));
    json_object_set_new(entry, "unit", unit_to_json(unit));
    json_array_append(ledger->unwritten_results, entry);
    ledger_drop(ledger, unit);
    commit(ledger);
}

void unit_release(struct unit *unit)
{
    unit->is_taken = false;
}

json_t *unit_to_json(const struct unit *unit)
{
    if (unit->name)
        return json_pack("{s:o}", "name", json_text(unit->name));
    return json_pack("{s:s, s:s}", "start", u128_text(unit->start).text, "count",
                     u128_text(unit->count).text);
}
