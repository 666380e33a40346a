/* Feeders that do not fit and run all the same: the aim is then an even load. */
#include "plan/layout.h"

/* Cores on a job's list are the last resort. */
static uint64_t rank_load(const struct core_use *core, double added)
{
    return rank_then(core->is_listed, (uint64_t)llround((core->load + added) * 1e6), 40);
}

/* The best core that the seat does not have yet, or NULL. */
static struct core_use *least_loaded(const struct layout *layout, const struct seat *seat)
{
    const struct grant *grant = layout_grant(layout, seat);
    struct core_use *best = NULL;
    uint64_t best_rank = UINT64_MAX;

    CORES_FOREACH(core, layout) {
        uint64_t rank = rank_then(rank_load(core, 0), layout_distance(layout, seat, core), 2);

        if (rank < best_rank && layout_may_use(layout, core) &&
            !cpuset_has(&grant->cpus, core->first_cpu)) {
            best = core;
            best_rank = rank;
        }
    }
    return best;
}

static unsigned count_held(const struct layout *layout, const struct seat *seat)
{
    unsigned count = 0;

    CORES_FOREACH(core, layout) {
        count += cpuset_has(&layout_grant(layout, seat)->cpus, core->first_cpu);
    }
    return count;
}

void layout_crowd_in(struct layout *layout, const struct seat *seat, double share)
{
    share = MIN(share, layout->max_cores);
    for (unsigned n_held = count_held(layout, seat); n_held < share_cores(share); n_held++)
        layout_feed(layout, seat, least_loaded(layout, seat), share);
    layout->is_crowded = true;
}

static bool has_feeder(const struct layout *layout, const struct seat *seat)
{
    return seat->gpu && layout_grant(layout, seat)->is_placed && !job_lists_cpus(seat->job);
}

static void return_to_cores(struct layout *layout, const struct seat *seat, double share)
{
    unsigned n_wanted = share_cores(share);

    CORES_FOREACH(core, layout) {
        if (n_wanted > 0 && cpuset_has(&seat->cpus_before, core->first_cpu) &&
            layout_may_use(layout, core)) {
            layout_feed(layout, seat, core, share);
            n_wanted--;
        }
    }
}

void layout_crowd_as_before(struct layout *layout)
{
    const struct planner *planner = layout->planner;
    const struct seat *end = planner->seats + planner->n_seats;

    for (const struct seat *seat = planner->seats; seat < end; seat++)
        if (has_feeder(layout->afresh, seat))
            return_to_cores(layout, seat, layout_grant(layout->afresh, seat)->share);
    for (const struct seat *seat = planner->seats; seat < end; seat++) {
        const struct grant *afresh = layout_grant(layout->afresh, seat);

        if (has_feeder(layout->afresh, seat))
            layout_crowd_in(layout, seat, afresh->share);
        else if (seat->gpu && afresh->why_not)
            layout_refuse(layout, seat, "%s", afresh->why_not);
    }
}

/* Returns whether it moved the seat off that core. */
static bool relieve(struct layout *layout, const struct seat *seat, struct core_use *core)
{
    struct grant *grant = layout_grant(layout, seat);
    struct core_use *other = least_loaded(layout, seat);
    double load = MIN(grant->share, 1);

    /* The margin keeps rounding from passing for a gain. */
    if (!other || rank_load(other, load + 1e-5) >= rank_load(core, 0))
        return false;
    CPUSET_FOREACH(cpu, &layout_core(layout, core)->cpus)
        cpuset_remove(&grant->cpus, (unsigned)cpu);
    core->load -= load;
    core->n_feeders--;
    layout_feed(layout, seat, other, grant->share);
    return true;
}

static bool relieve_all(struct layout *layout, const struct seat *seat)
{
    bool has_moved = false;

    CORES_FOREACH(core, layout) {
        if (cpuset_has(&layout_grant(layout, seat)->cpus, core->first_cpu))
            has_moved |= relieve(layout, seat, core);
    }
    return has_moved;
}

/* Each move lowers the sum of the squares of the loads, so this ends. */
void layout_even_out(struct layout *layout)
{
    const struct planner *planner = layout->planner;
    bool has_moved = true;

    while (has_moved) {
        has_moved = false;
        for (size_t i = 0; i < planner->n_seats; i++)
            if (has_feeder(layout, &planner->seats[i]))
                has_moved |= relieve_all(layout, &planner->seats[i]);
    }
}
