/* The planner's promises, on seeded random rigs and profiles. */
#include "tests/unit/support/unit.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "tests/unit/planning/fixture.h"
#include "tests/unit/planning/promises.h"

#define N_SEEDS 150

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

static void give_up(const struct trial *trial, const char *broken)
{
    fail_msg("seed %d: %s\n%s%s\nbefore: %s\nnow:    %s", (int)trial->first_seed, broken,
             trial->text, trial->shares, trial->before, describe(trial->plan));
}

#define require(trial, condition) ((condition) ? (void)0 : give_up(trial, #condition))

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

/* Returns the previous plan. */
static struct plan *replan(struct trial *trial)
{
    struct plan *before = trial->plan;

    free(trial->before);
    trial->before = before ? describe(before) : xstrdup("");
    trial->plan = plan_of(trial->text, trial->rig, before, trial->shares);

    const char *broken = promises_find_broken(trial->profile, trial->rig, trial->plan);
    if (broken)
        give_up(trial, broken);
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
