/* The planner's promises, checked from its result alone. */
#include "tests/unit/planning/promises.h"

#include <math.h>

#include "lib/base/text.h"

#define EPSILON 1e-6

struct audit {
    const struct profile *profile;
    const struct rig *rig;
    const struct plan *plan;
    const char *broken;
};

#define require(audit, condition) \
    ((audit)->broken = (audit)->broken ?: (condition) ? NULL : #condition)

/* What runs on one core. */
struct occupancy {
    double fed;
    unsigned n_slots;
    bool is_listed;
    bool is_promised_whole;
    bool has_cpu_work;
    bool has_eager_cpu_work;
};

static const struct job *job_of(const struct audit *audit, const struct slot_plan *slot)
{
    return profile_find_job(audit->profile, slot->job);
}

static bool lists_cpus(const struct placement *placement)
{
    return cpuset_next(&placement->cpus, 0) >= 0;
}

static struct occupancy occupancy_of(const struct audit *audit, const struct core *core)
{
    struct occupancy found = {0};

    for (size_t i = 0; i < audit->plan->n_slots; i++) {
        const struct slot_plan *slot = &audit->plan->slots[i];
        const struct placement *placement = &job_of(audit, slot)->placement;

        if (!cpuset_overlaps(&slot->cpus, &core->cpus))
            continue;
        found.n_slots++;
        found.fed += slot->has_gpu ? MIN(slot->cores_planned, 1) : 0;
        found.is_listed |= lists_cpus(placement);
        found.is_promised_whole |= slot->has_gpu && placement->cores_per_task >= 1;
        found.has_cpu_work |= !slot->has_gpu;
        found.has_eager_cpu_work |= !slot->has_gpu && !slot->idle_priority;
    }
    return found;
}

static void check_cores(struct audit *audit)
{
    struct core_amount limit = audit->profile->max_cores;
    unsigned n_used = 0;

    for (size_t i = 0; i < audit->rig->n_cores; i++) {
        struct occupancy core = occupancy_of(audit, &audit->rig->cores[i]);

        n_used += core.n_slots > 0;
        require(audit, core.fed == 0 || !core.has_eager_cpu_work);
        if (audit->profile->overcommit || core.is_listed)
            continue;
        require(audit, core.fed <= 1 + EPSILON);
        require(audit, core.fed < 0.5 || !core.has_cpu_work);
        require(audit, !core.is_promised_whole || core.n_slots == 1);
    }
    require(audit, limit.count == 0 || n_used <= limit.count);
    require(audit, limit.percent == 0 ||
                       n_used <= MAX(audit->rig->n_cores * limit.percent / 100 + EPSILON, 1));
}

static void check_card(struct audit *audit, const struct slot_plan *slot, const struct gpu *gpu)
{
    const struct placement *placement = &job_of(audit, slot)->placement;
    bool can_work = !gpu->absence && audit->plan->gpus[gpu - audit->rig->gpus].enabled;
    bool overcommit = audit->profile->overcommit;
    double share = placement->cores_per_task;
    bool is_named = false;

    for (size_t i = 0; i < placement->gpus.n_ids; i++)
        is_named |= gpu_id_matches(&placement->gpus.ids[i], gpu->index, gpu->pci, gpu->uuid);
    require(audit, is_named == (placement->gpus.rule == GPUS_LISTED));
    require(audit, can_work || slot->waiting);
    if (lists_cpus(placement))
        return;
    if (slot->share_is_auto || overcommit)
        require(audit, !can_work || !slot->waiting);
    else if (!slot->waiting)
        require(audit, fabs(slot->cores_planned - (share > 1 ? ceil(share) : share)) < EPSILON);
}

static void check_slot(struct audit *audit, const struct slot_plan *slot)
{
    const struct job *job = job_of(audit, slot);
    struct cpuset listed = slot->cpus;

    cpuset_intersect(&listed, &job->placement.cpus);
    require(audit, job_has_slots(job));
    require(audit, !slot->waiting == (cpuset_count(&slot->cpus) > 0));
    require(audit, !slot->waiting == (slot->cores_planned > 0));
    require(audit, !lists_cpus(&job->placement) || cpuset_equal(&listed, &slot->cpus));
    if (slot->has_gpu)
        check_card(audit, slot, rig_find_gpu(audit->rig, slot->gpu));
}

static void check_pair(struct audit *audit, const struct slot_plan *a, const struct slot_plan *b)
{
    const struct job *a_borrower = job_of(audit, a)->fallback;

    require(audit, !text_equal(a->id, b->id));
    if (!a->has_gpu && !b->has_gpu && !audit->profile->overcommit)
        require(audit, !cpuset_overlaps(&a->cpus, &b->cpus));
    if (a_borrower && a_borrower == job_of(audit, b)->fallback)
        require(audit, a->borrower_number != b->borrower_number);
    if (a_borrower == job_of(audit, b))
        require(audit, a->borrower_number != b->number);
    if (a->has_gpu && b->has_gpu && pci_equal(a->gpu, b->gpu) && !text_equal(a->job, b->job)) {
        const struct gpu *gpu = rig_find_gpu(audit->rig, a->gpu);

        require(audit, a->waiting || audit->plan->gpus[gpu - audit->rig->gpus].shared);
    }
}

const char *promises_find_broken(const struct profile *profile, const struct rig *rig,
                                 const struct plan *plan)
{
    struct audit audit = {profile, rig, plan, NULL};

    check_cores(&audit);
    for (size_t i = 0; i < plan->n_slots; i++) {
        check_slot(&audit, &plan->slots[i]);
        for (size_t j = 0; j < plan->n_slots; j++)
            if (j != i)
                check_pair(&audit, &plan->slots[i], &plan->slots[j]);
    }
    for (const struct gpu_plan *gpu = plan->gpus; gpu < plan->gpus + plan->n_gpus; gpu++)
        require(&audit, gpu->resume_temp_c < gpu->max_temp_c);
    return audit.broken;
}
