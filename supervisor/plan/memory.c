/* What one plan hands to the next. */
#include "supervisor/plan/memory.h"

#include <stdio.h>

#include "lib/base/text.h"

#define MEMORY_VERSION 1

struct place seat_place(const struct seat *seat)
{
    struct place place;

    snprintf(place.text, sizeof(place.text), "%s",
             seat->gpu       ? pci_text(seat->gpu->pci).text
             : seat->on_card ? ""
                             : PLACE_CORES);
    return place;
}

struct place seat_id(const struct seat *seat)
{
    struct place id;

    snprintf(id.text, sizeof(id.text), "%s/%u", seat->job->name, seat->number);
    return id;
}

const json_t *memory_jobs(const json_t *memory)
{
    return json_get_reading(memory, "version") == MEMORY_VERSION ? json_object_get(memory, "jobs")
                                                                 : NULL;
}

int record_number(const json_t *record)
{
    double number = json_get_reading(record, "number");

    return number >= 0 && number < NUMBERS_MAX && json_get_text(record, "place") ? (int)number : -1;
}

void record_recall(const json_t *record, struct seat *seat)
{
    const char *cpus = json_get_text(record, "cpus");

    seat->had_card = json_get_flag(record, "had_card");
    seat->had_cores = cpus && cpuset_parse(cpus, &seat->cpus_before) == 0;
    seat->share_before = json_get_reading(record, "share");
    seat->want_before = json_get_reading(record, "want");
}

unsigned memory_count(const struct planner *planner, const struct job *job, const struct gpu *gpu,
                      bool only_had_card)
{
    struct pci_text place = pci_text(gpu->pci);
    const json_t *records = json_object_get(planner->remembered, job->name);
    const json_t *record;
    unsigned count = 0;
    size_t i;

    json_array_foreach(records, i, record) {
        count += text_same(json_get_text(record, "place"), place.text) &&
                 !json_get_flag(record, "retired") &&
                 (!only_had_card || json_get_flag(record, "had_card"));
    }
    return count;
}

static json_t *add_record(json_t *jobs, const char *job, unsigned number, const char *place)
{
    json_t *record = json_pack("{s:i, s:s}", "number", (int)number, "place", place);

    if (!json_object_get(jobs, job))
        json_object_set_new(jobs, job, json_array());
    json_array_append_new(json_object_get(jobs, job), record);
    return record;
}

static void add_seat(json_t *jobs, const struct seat *seat, const struct grant *grant)
{
    if (seat->job->fallback)
        add_record(jobs, seat->job->fallback->name, seat->borrower_number, seat_id(seat).text);
    if (!*seat_place(seat).text)
        return;

    json_t *record = add_record(jobs, seat->job->name, seat->number, seat_place(seat).text);
    if (grant->is_placed) {
        CLEANUP(freep) char *cpus = cpuset_format(&grant->cpus);

        json_object_set_new(record, "cpus", json_string(cpus));
        json_object_set_new(record, "share", json_reading(grant->share));
    }
    if (seat->gpu && (seat->had_card || !seat->no_card))
        json_object_set_new(record, "had_card", json_true());
    if (seat_is_auto(seat))
        json_object_set_new(record, "want", json_reading(seat->want));
}

/* Carries over the records whose numbers are not in use, as far as `*room` lasts. */
static void add_retired(json_t *jobs, const char *job, const json_t *before, size_t *room)
{
    const json_t *current = json_object_get(jobs, job);
    bool in_use[NUMBERS_MAX] = {0};
    const json_t *record;
    size_t i;

    json_array_foreach(current, i, record) {
        in_use[json_integer_value(json_object_get(record, "number"))] = true;
    }
    json_array_foreach(before, i, record) {
        const char *place = json_get_text(record, "place");
        int number = record_number(record);

        if (number < 0 || in_use[number] || text_equal(place, PLACE_CORES) || *room == 0)
            continue;
        json_object_set_new(add_record(jobs, job, (unsigned)number, place), "retired", json_true());
        in_use[number] = true;
        --*room;
    }
}

json_t *memory_build(const struct planner *planner, const struct layout *layout)
{
    json_t *jobs = json_object();
    size_t room = SLOTS_MAX;
    const char *job;
    json_t *records;

    for (size_t i = 0; i < planner->n_seats; i++)
        add_seat(jobs, &planner->seats[i], &layout->grants[i]);
    json_object_foreach((json_t *)planner->remembered, job, records) {
        add_retired(jobs, job, records, &room);
    }
    return json_pack("{s:i, s:o}", "version", MEMORY_VERSION, "jobs", jobs);
}

void plan_memory_follow(json_t *memory, const struct card_moves *moves)
{
    const char *job;
    json_t *records;

    json_object_foreach((json_t *)memory_jobs(memory), job, records)
        card_moves_follow_items(moves, FOLLOWS_INDEX, records, "place", "");
}
