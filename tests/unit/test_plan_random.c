/* The planner's promises, on seeded random rigs and profiles. */
#include "support/unit.h"

#include <math.h>

#include "base/alloc.h"
#include "base/text.h"
#include "planning/fixture.h"

#define N_SEEDS 150
#define EPSILON 1e-6

struct trial {
    uint64_t first_seed;
    uint64_t seed;
    struct rig *rig;
    char *text;
    struct profile *profile;
    char *shares;
    struct plan *plan;
    char *before; /* The previous plan, described. */
};

#define require(trial, condition)                                                           \
    do {                                                                                    \
        if (!(condition))                                                                   \
            fail_msg("seed %d: %s\n%s%s\nbefore: %s\nnow:    %s", (int)(trial)->first_seed, \
                     #condition, (trial)->text, (trial)->shares, (trial)->before,           \
                     describe((trial)->plan));                                              \
    } while (0)

static unsigned roll(struct trial *trial, unsigned limit)
{
    return (unsigned)unit_random(&trial->seed, limit);
}

static void roll_rig(struct trial *trial)
{
    struct shape shape = {.n_cores = 1 + roll(trial, 24)};

    shape.n_threads = 1 + roll(trial, 2);
    shape.n_nodes = 1 + roll(trial, 2);
    shape.n_caches = 1 + roll(trial, 2);
    shape.n_efficient = roll(trial, 3) ? 0 : roll(trial, shape.n_cores);
    shape.threads_apart = roll(trial, 2);
    shape.n_gpus = roll(trial, 7);
    trial->rig = make_rig(shape);
}

static void roll_placement(struct trial *trial)
{
    static const char *const shares[] = {"auto", "auto", "0.06", "0.25", "1/3", "0.7", "1", "2"};
    static const char *const cards[] = {"all", "rest", "0", "1, 3", "all except 0", "2-4"};
    unsigned kind = roll(trial, 10);

    if (kind < 5) {
        text_append(&trial->text, "gpus = %s\n", cards[roll(trial, ARRAY_SIZE(cards))]);
        text_append(&trial->text, "cores_per_task = %s\n", shares[roll(trial, ARRAY_SIZE(shares))]);
        text_append(&trial->text, "tasks_per_gpu = %u\n", 1 + roll(trial, 3));
        if (kind == 0)
            text_append(&trial->text, "max_tasks = %u\n", 1 + roll(trial, 5));
        return;
    }
    if (kind < 7)
        text_append(&trial->text, "cores = %u\n", 1 + roll(trial, 6));
    if (kind == 7)
        text_append(&trial->text, "cpus = %u,8\n", roll(trial, 8));
    text_append(&trial->text, "tasks = %u\n", 1 + roll(trial, 3));
}

static void roll_profile(struct trial *trial)
{
    unsigned n_jobs = 1 + roll(trial, 5);

    text_replace(&trial->text, "[gpu all]\nshared = yes\n[rig]\n");
    text_append(&trial->text, "overcommit = %d\n", roll(trial, 5) == 0);
    if (roll(trial, 2))
        text_append(&trial->text, "max_cores = %u\n", 1 + roll(trial, 12));
    for (unsigned i = 0; i < n_jobs; i++) {
        text_append(&trial->text, "[job j%u]\ncommand = x\n", i);
        roll_placement(trial);
        if (i > 0 && roll(trial, 2))
            text_append(&trial->text, "fallback = j0\n");
    }
    profile_free(trial->profile);
    trial->profile = parse(trial->text);
}

static void roll_shares(struct trial *trial)
{
    text_replace(&trial->shares, "{\"j4\": 0");
    for (int i = 0; i < 4; i++)
        if (roll(trial, 2))
            text_append(&trial->shares, ", \"j%d\": %g", i, roll(trial, 120) / 100.0);
    text_append(&trial->shares, "}");
}

static const struct placement *placement_of(const struct trial *trial, const struct slot_plan *slot)
{
    return &profile_find_job(trial->profile, slot->job)->placement;
}

/* What runs on one core. */
struct occupancy {
    double fed;
    unsigned n_slots;
    bool is_listed;
    bool is_promised_whole;
    bool has_cpu_work;
    bool has_eager_cpu_work;
};

static struct occupancy occupancy_of(const struct trial *trial, const struct core *core)
{
    struct occupancy found = {0};

    for (size_t i = 0; i < trial->plan->n_slots; i++) {
        const struct slot_plan *slot = &trial->plan->slots[i];

        if (!cpuset_overlaps(&slot->cpus, &core->cpus))
            continue;
        found.n_slots++;
        found.fed += slot->has_gpu ? MIN(slot->cores_planned, 1) : 0;
        found.is_listed |= cpuset_count(&placement_of(trial, slot)->cpus) > 0;
        found.is_promised_whole |= placement_of(trial, slot)->cores_per_task >= 1;
        found.has_cpu_work |= !slot->has_gpu;
        found.has_eager_cpu_work |= !slot->has_gpu && !slot->idle_priority;
    }
    return found;
}

static void check_cores(const struct trial *trial)
{
    unsigned n_used = 0;

    for (size_t i = 0; i < trial->rig->n_cores; i++) {
        struct occupancy core = occupancy_of(trial, &trial->rig->cores[i]);

        n_used += core.n_slots > 0;
        require(trial, core.fed == 0 || !core.has_eager_cpu_work);
        if (trial->profile->overcommit || core.is_listed)
            continue;
        require(trial, core.fed <= 1 + EPSILON);
        require(trial, core.fed < 0.5 || !core.has_cpu_work);
        require(trial, !core.is_promised_whole || core.n_slots == 1);
    }
    require(trial, n_used <= (trial->profile->max_cores.count ?: trial->rig->n_cores));
}

static void check_slot(const struct trial *trial, const struct slot_plan *slot)
{
    const struct placement *placement = placement_of(trial, slot);
    const struct gpu *gpu = slot->has_gpu ? rig_find_gpu(trial->rig, slot->gpu) : NULL;
    bool overcommit = trial->profile->overcommit;
    bool is_named = false;

    require(trial, !slot->waiting == (cpuset_count(&slot->cpus) > 0));
    require(trial, !slot->waiting == (slot->cores_planned > 0));
    if (!gpu)
        return;
    for (size_t i = 0; i < placement->gpus.n_ids; i++)
        is_named |= placement->gpus.ids[i].index == gpu->index;
    require(trial, is_named == (placement->gpus.rule == GPUS_LISTED));
    if (gpu->absence || slot->share_is_auto || overcommit)
        require(trial, !slot->waiting == !gpu->absence);
    if (!slot->waiting && !slot->share_is_auto && !overcommit)
        require(trial, fabs(slot->cores_planned - placement->cores_per_task) < EPSILON);
}

static void check_pair(const struct trial *trial, const struct slot_plan *a,
                       const struct slot_plan *b)
{
    bool a_lends = profile_find_job(trial->profile, a->job)->fallback;
    bool b_lends = profile_find_job(trial->profile, b->job)->fallback;

    require(trial, !text_equal(a->id, b->id));
    if (!a->has_gpu && !b->has_gpu && !trial->profile->overcommit)
        require(trial, !cpuset_overlaps(&a->cpus, &b->cpus));
    if (a_lends && b_lends)
        require(trial, a->borrower_number != b->borrower_number);
    if (b_lends && text_equal(a->job, "j0"))
        require(trial, a->number != b->borrower_number);
}

/* Returns the previous plan. */
static struct plan *replan(struct trial *trial)
{
    struct plan *before = trial->plan;

    free(trial->before);
    trial->before = before ? describe(before) : xstrdup("");
    trial->plan = plan_of(trial->text, trial->rig, before, trial->shares);
    check_cores(trial);
    for (size_t i = 0; i < trial->plan->n_slots; i++) {
        check_slot(trial, &trial->plan->slots[i]);
        for (size_t j = 0; j < i; j++)
            check_pair(trial, &trial->plan->slots[j], &trial->plan->slots[i]);
    }
    return before;
}

static void check_stays(struct trial *trial)
{
    plan_free(replan(trial));

    CLEANUP(freep) char *again = describe(trial->plan);
    require(trial, text_equal(again, trial->before));
}

static bool card_waits(const struct trial *trial)
{
    for (size_t i = 0; i < trial->plan->n_slots; i++)
        if (trial->plan->slots[i].waiting && trial->plan->slots[i].has_gpu)
            return true;
    return false;
}

static void lose_or_find_card(struct trial *trial)
{
    struct gpu *gpu = &trial->rig->gpus[roll(trial, trial->rig->n_gpus)];
    bool must_stay = !gpu->absence && !card_waits(trial);

    text_replace(&gpu->absence, gpu->absence ? NULL : "gone");

    SCOPED_PLAN *before = replan(trial);
    require(trial, before->n_slots == trial->plan->n_slots);
    for (size_t i = 0; i < before->n_slots; i++) {
        const struct slot_plan *old = &before->slots[i];
        const struct slot_plan *now = &trial->plan->slots[i];

        /* Under max_tasks, a slot that never ran goes to a card that can work. */
        if (placement_of(trial, old)->max_tasks && !must_stay)
            continue;
        require(trial, text_equal(old->id, now->id) && pci_equal(old->gpu, now->gpu));
        require(trial, old->borrower_number == now->borrower_number);
        if (must_stay && !pci_equal(old->gpu, gpu->pci))
            require(trial, cpuset_equal(&old->cpus, &now->cpus));
    }
}

static void change_something(struct trial *trial)
{
    unsigned what = roll(trial, 4);

    if (what >= 2 && trial->rig->n_gpus > 0) {
        lose_or_find_card(trial);
        return;
    }
    if (what == 0)
        roll_shares(trial);
    else
        roll_profile(trial);
    plan_free(replan(trial));
}

TEST(promises_hold_through_random_changes)
{
    for (uint64_t seed = 1; seed <= N_SEEDS; seed++) {
        struct trial trial = {.first_seed = seed, .seed = seed};

        roll_rig(&trial);
        roll_profile(&trial);
        roll_shares(&trial);
        plan_free(replan(&trial));
        for (int step = 0; step < 4; step++) {
            check_stays(&trial);
            change_something(&trial);
        }
        plan_free(trial.plan);
        profile_free(trial.profile);
        rig_free(trial.rig);
        free(trial.text);
        free(trial.shares);
        free(trial.before);
    }
}
