/* Cores for the slots on cards: stated shares, then `auto` ones, then what must be overcommitted.
 */
#include <math.h>
#include <string.h>

#include "lib/base/alloc.h"
#include "supervisor/plan/layout.h"

/* What stated shares must leave for each `auto` slot, so that its card is never idle. */
#define AUTO_RESERVE 0.01
#define PARTS_MAX 100000

/* Seats in the order in which they are served. */
struct queue {
    const struct seat **seats;
    size_t count;
};

static bool has_room(const struct layout *layout, const struct core_use *core, double share)
{
    return !core->is_listed && layout_may_use(layout, core) &&
           core->load + MIN(share, 1) <= 1 + SHARE_EPSILON;
}

/* In cores, for feeders. */
static double room_left(const struct layout *layout)
{
    double room = layout_spare_cores(layout);

    CORES_FOREACH(core, layout) {
        if (core->is_used && !core->is_listed)
            room += MAX(1 - core->load, 0);
    }
    return room;
}

static uint64_t rank_for_packing(const struct layout *layout, const struct seat *seat,
                                 const struct core_use *core)
{
    uint64_t rank = layout->style == LAYOUT_TIGHT && !core->is_used;

    rank = rank_then(rank, layout_distance(layout, seat, core), 2);
    rank = rank_then(rank, !core->is_used, 1);
    rank = rank_then(rank, !cpuset_has(&seat->cpus_before, core->first_cpu), 1);
    rank = rank_then(rank, (uint64_t)((1 - core->load) * 1e6 + 0.5), 20);
    return rank_then(rank, core->regret, 2);
}

static bool pack(struct layout *layout, const struct seat *seat, double share)
{
    unsigned n_cores = share_cores(share);

    if (n_cores > 1 && n_cores > layout_spare_cores(layout))
        return false;
    for (unsigned i = 0; i < n_cores; i++) {
        struct core_use *best = NULL;
        uint64_t best_rank = UINT64_MAX;

        CORES_FOREACH(core, layout) {
            uint64_t rank =
                has_room(layout, core, share) ? rank_for_packing(layout, seat, core) : UINT64_MAX;

            if (rank < best_rank) {
                best = core;
                best_rank = rank;
            }
        }
        if (!best)
            return false;
        layout_feed(layout, seat, best, share);
    }
    return true;
}

/* Gives the seat the cores that it had, if it has a right to them and they still fit. */
static void keep(struct layout *layout, const struct seat *seat, double share)
{
    bool has_changed = !(fabs(share - seat->share_before) < SHARE_EPSILON);
    unsigned n_cores = 0;
    unsigned n_unused = 0;

    if (!layout_favours(layout, seat) || (layout->style == LAYOUT_REPACK && has_changed))
        return;
    CORES_FOREACH(core, layout) {
        if (!cpuset_has(&seat->cpus_before, core->first_cpu))
            continue;
        if (!has_room(layout, core, share))
            return;
        n_cores++;
        n_unused += !core->is_used;
    }
    if (n_cores != share_cores(share) || n_unused > layout_spare_cores(layout))
        return;
    CORES_FOREACH(core, layout) {
        if (cpuset_has(&seat->cpus_before, core->first_cpu))
            layout_feed(layout, seat, core, share);
    }
}

static void refuse(struct layout *layout, const struct seat *seat, bool for_auto)
{
    layout_refuse(layout, seat,
                  "its feeder of %g core%s does not fit in the %u that may be used%s; %slower "
                  "\"cores_per_task\" or set \"overcommit = yes\"",
                  seat->want, seat->want > 1 ? "s" : "", layout->max_cores,
                  for_auto ? ", beside those of \"auto\" jobs" : "",
                  layout->max_cores < layout->n_cores ? "raise \"max_cores\", " : "");
}

static void place_stated(struct layout *layout, const struct queue *queue, double reserve)
{
    for (size_t i = 0; i < queue->count; i++)
        keep(layout, queue->seats[i], queue->seats[i]->want);

    /* Those that have a right, then other cards that are there, then reservations. */
    for (int pass = 0; pass < 3; pass++) {
        for (size_t i = 0; i < queue->count; i++) {
            const struct seat *seat = queue->seats[i];
            int turn = layout_demotes(layout, seat) ? 2 : !layout_favours(layout, seat);

            if (turn != pass || layout_grant(layout, seat)->is_placed)
                continue;

            double room = reserve > 0 ? room_left(layout) - seat->want + SHARE_EPSILON : 0;
            if (room < reserve || !pack(layout, seat, seat->want))
                refuse(layout, seat, room >= 0 && room < reserve);
        }
    }
}

/* Places them all with shares of at most `cap`, or leaves the layout as it was. */
static bool try_cap(struct layout *layout, const struct queue *queue, double cap)
{
    size_t size = layout->n_cores * sizeof(struct core_use);
    CLEANUP(freep) struct core_use *saved = memcpy(xcalloc(1, size), layout->cores, size);
    unsigned n_used = layout->n_used;
    bool fits = true;

    for (size_t i = 0; i < queue->count; i++)
        keep(layout, queue->seats[i], MIN(queue->seats[i]->want, cap));
    for (size_t i = 0; i < queue->count && fits; i++)
        fits = layout_grant(layout, queue->seats[i])->is_placed ||
               pack(layout, queue->seats[i], MIN(queue->seats[i]->want, cap));
    if (fits)
        return true;

    memcpy(layout->cores, saved, size);
    layout->n_used = n_used;
    for (size_t i = 0; i < queue->count; i++)
        *layout_grant(layout, queue->seats[i]) = (struct grant){0};
    return false;
}

/* Each gets what it wants, up to a core, or else up to a half, a third and so on. */
static void place_auto(struct layout *layout, const struct queue *queue)
{
    double room = room_left(layout);

    for (unsigned parts = 1; parts < PARTS_MAX && room > SHARE_EPSILON; parts += 1 + parts / 64) {
        double total = 0;

        for (size_t i = 0; i < queue->count; i++)
            total += MIN(queue->seats[i]->want, 1.0 / parts);
        if (total <= room + SHARE_EPSILON && try_cap(layout, queue, 1.0 / parts))
            return;
    }

    /* Lists of cpus, or overcommitted shares, have taken everything. */
    for (size_t i = 0; i < queue->count; i++)
        if (!layout_demotes(layout, queue->seats[i]))
            layout_crowd_in(layout, queue->seats[i],
                            MIN(queue->seats[i]->want,
                                layout->max_cores / (double)(layout->max_cores + queue->count)));
}

/* By job. Within one, what ran goes first, and each card gets a task before any gets another. */
static int compare_turns(const void *a, const void *b)
{
    const struct seat *x = *(const struct seat *const *)a;
    const struct seat *y = *(const struct seat *const *)b;

    if (x->job == y->job && x->had_cores != y->had_cores)
        return y->had_cores - x->had_cores;
    if (x->job == y->job && x->round != y->round)
        return (int)x->round - (int)y->round;
    return (x > y) - (x < y);
}

static bool needs_feeder(const struct planner *planner, const struct seat *seat)
{
    if (!seat->gpu || job_lists_cpus(seat->job))
        return false;
    return !seat->no_card ||
           (seat->had_cores && planner->gpus[seat->gpu - planner->rig->gpus].enabled);
}

static struct queue make_queue(const struct planner *planner, bool of_auto)
{
    struct queue queue = {xcalloc(planner->n_seats, sizeof(void *)), 0};

    for (const struct seat *seat = planner->seats; seat < planner->seats + planner->n_seats; seat++)
        if (needs_feeder(planner, seat) && seat_is_auto(seat) == of_auto)
            queue.seats[queue.count++] = seat;
    qsort(queue.seats, queue.count, sizeof(void *), compare_turns);
    return queue;
}

static void place_queues(struct layout *layout)
{
    bool overcommit = layout->planner->profile->overcommit;
    struct queue stated = make_queue(layout->planner, false);
    struct queue automatic = make_queue(layout->planner, true);
    double reserve = 0;

    for (size_t i = 0; i < automatic.count && !overcommit; i++)
        reserve += layout_demotes(layout, automatic.seats[i]) ? 0 : AUTO_RESERVE;
    place_stated(layout, &stated, MIN(reserve, 1));
    place_auto(layout, &automatic);
    for (size_t i = 0; i < stated.count && overcommit; i++)
        if (!layout_grant(layout, stated.seats[i])->is_placed)
            layout_crowd_in(layout, stated.seats[i], stated.seats[i]->want);
    free(stated.seats);
    free(automatic.seats);
}

void layout_place_feeders(struct layout *layout)
{
    if (layout->afresh && layout->afresh->is_crowded)
        layout_crowd_as_before(layout);
    else
        place_queues(layout);
    if (layout->is_crowded)
        layout_even_out(layout);
}
