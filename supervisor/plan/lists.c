/* Jobs that list their cpus, and dividing threads among tasks. */
#include "lib/base/alloc.h"
#include "supervisor/plan/layout.h"

/* Where the `part`th of `n_parts` starts among `total` things. Earlier parts get the odd ones. */
static size_t part_start(size_t part, size_t n_parts, size_t total)
{
    return part * (total / n_parts) + MIN(part, total % n_parts);
}

void layout_divide_threads(struct layout *layout, const struct bench *bench, const unsigned *cpus,
                           size_t n_cpus, size_t n_cores)
{
    size_t n_parts = MIN(bench->n_seats, n_cpus);
    size_t n_running = layout->planner->profile->overcommit ? bench->n_seats : n_parts;

    for (size_t i = 0; i < bench->n_seats; i++) {
        struct grant *grant = layout_grant(layout, &bench->seats[i]);

        if (i >= n_running) {
            layout_refuse(
                layout, &bench->seats[i],
                "the job has %zu tasks and only %zu logical cpu%s; lower \"tasks\" or set "
                "\"overcommit = yes\"",
                bench->n_seats, n_cpus, n_cpus == 1 ? "" : "s");
            continue;
        }

        size_t end = part_start(i % n_parts + 1, n_parts, n_cpus);
        for (size_t at = part_start(i % n_parts, n_parts, n_cpus); at < end; at++)
            cpuset_add(&grant->cpus, cpus[at]);
        grant->share = (double)n_cores / (double)n_running;
        grant->is_placed = true;
    }
}

/* The cpus of one job's list, core by core. */
struct listing {
    unsigned cpus[CPUS_MAX];
    size_t n_cpus;
    struct core_use *cores[CPUS_MAX];
    size_t starts[CPUS_MAX + 1]; /* Where each core's cpus start. */
    size_t n_cores;
    unsigned n_unused;
    struct cpuset found;
};

static void make_listing(const struct layout *layout, const struct cpuset *list,
                         struct listing *listing)
{
    CORES_FOREACH(core, layout) {
        struct cpuset threads = layout_core(layout, core)->cpus;

        cpuset_intersect(&threads, list);
        CPUSET_FOREACH(cpu, &threads)
            listing->cpus[listing->n_cpus++] = (unsigned)cpu;
        if (listing->n_cpus == listing->starts[listing->n_cores])
            continue;
        cpuset_unite(&listing->found, &threads);
        listing->n_unused += !core->is_used;
        listing->cores[listing->n_cores++] = core;
        listing->starts[listing->n_cores] = listing->n_cpus;
    }
}

/* Allocates the reason why the list cannot be honoured, or is NULL. */
static char *find_obstacle(const struct layout *layout, const struct cpuset *list,
                           const struct listing *listing, const struct cpuset *taken)
{
    CPUSET_FOREACH(cpu, list) {
        if (!cpuset_has(&listing->found, (unsigned)cpu))
            return xasprintf("this rig has no cpu %d to give; change \"cpus\"", cpu);
        if (cpuset_has(taken, (unsigned)cpu) && !layout->planner->profile->overcommit)
            return xasprintf("an earlier job lists cpu %d too; change \"cpus\" or set "
                             "\"overcommit = yes\"",
                             cpu);
    }
    if (listing->n_unused > layout_spare_cores(layout))
        return xasprintf("its cpus need %u more cores and \"max_cores\" leaves %u; raise that or "
                         "shorten \"cpus\"",
                         listing->n_unused, layout_spare_cores(layout));
    return NULL;
}

static void divide_cores(struct layout *layout, const struct bench *bench,
                         const struct listing *listing)
{
    for (size_t i = 0; i < bench->n_seats; i++) {
        struct grant *grant = layout_grant(layout, &bench->seats[i]);
        size_t first = part_start(i, bench->n_seats, listing->n_cores);
        size_t end = part_start(i + 1, bench->n_seats, listing->n_cores);

        for (size_t at = listing->starts[first]; at < listing->starts[end]; at++)
            cpuset_add(&grant->cpus, listing->cpus[at]);
        grant->share = (double)(end - first);
        grant->is_placed = true;
    }
}

/* The tasks of a job on cards are all fed from the whole list. */
static void share_list(struct layout *layout, const struct bench *bench,
                       const struct listing *listing)
{
    for (size_t i = 0; i < bench->n_seats; i++)
        *layout_grant(layout, &bench->seats[i]) =
            (struct grant){.is_placed = true,
                           .cpus = listing->found,
                           .share = (double)listing->n_cores / (double)bench->n_seats};
}

static void place_list(struct layout *layout, const struct bench *bench, struct cpuset *taken)
{
    const struct cpuset *list = &bench->job->placement.cpus;
    CLEANUP(freep) struct listing *listing = NEW(struct listing);
    bool feeds = job_wants_gpus(bench->job);

    make_listing(layout, list, listing);

    CLEANUP(freep) char *obstacle = find_obstacle(layout, list, listing, taken);
    if (obstacle) {
        for (size_t i = 0; i < bench->n_seats; i++)
            layout_refuse(layout, &bench->seats[i], "%s", obstacle);
        return;
    }
    cpuset_unite(taken, list);
    for (size_t i = 0; i < listing->n_cores; i++) {
        layout_use_core(layout, listing->cores[i]);
        listing->cores[i]->is_listed = true;
        listing->cores[i]->n_feeders += feeds;
        listing->cores[i]->n_cpu_tasks += !feeds;
    }
    if (feeds)
        share_list(layout, bench, listing);
    else if (bench->n_seats <= listing->n_cores)
        divide_cores(layout, bench, listing);
    else
        layout_divide_threads(layout, bench, listing->cpus, listing->n_cpus, listing->n_cores);
}

void layout_place_lists(struct layout *layout)
{
    const struct planner *planner = layout->planner;
    struct cpuset taken = {0};

    for (size_t i = 0; i < planner->n_benches; i++)
        if (job_lists_cpus(planner->benches[i].job))
            place_list(layout, &planner->benches[i], &taken);
}
