/* Giving cards to jobs, and making a seat for each task. */
#include "lib/base/alloc.h"
#include "supervisor/plan/memory.h"

/* One of a job's cards. */
struct card {
    const struct gpu *gpu;   /* NULL if it was never seen. */
    const struct gpu_id *id; /* NULL unless the job lists it. */
    unsigned n_tasks;
};

struct hand {
    struct card *cards;
    size_t n_cards;
};

struct dealer {
    struct planner *planner;
    struct hand *hands;        /* One for each job of the profile. */
    const struct job **owners; /* For each card of the rig, the first job that has it. */
};

static size_t position(const struct planner *planner, const struct gpu *gpu)
{
    return (size_t)(gpu - planner->rig->gpus);
}

static bool is_enabled(const struct planner *planner, const struct gpu *gpu)
{
    return planner->gpus[position(planner, gpu)].enabled;
}

static struct hand *hand_of(const struct dealer *dealer, const struct job *job)
{
    return &dealer->hands[job - dealer->planner->profile->jobs];
}

static bool holds(const struct hand *hand, const struct gpu *gpu)
{
    for (size_t i = 0; i < hand->n_cards; i++)
        if (hand->cards[i].gpu == gpu)
            return true;
    return false;
}

static void deal(struct dealer *dealer, const struct job *job, const struct gpu *gpu,
                 const struct gpu_id *id)
{
    struct planner *planner = dealer->planner;
    struct hand *hand = hand_of(dealer, job);

    *ARRAY_APPEND(hand->cards, hand->n_cards) = (struct card){gpu, id, 0};
    if (!gpu)
        return;

    size_t at = position(planner, gpu);
    if (!dealer->owners[at])
        dealer->owners[at] = job;
    else if (!planner->gpus[at].shared && planner->gpus[at].enabled)
        problems_add(planner->problems, SEVERITY_ERROR, section_line(job->section, "gpus"),
                     "[job %s] and [job %s] both have card %u (%s); give each its own, as with "
                     "\"gpus = rest\", or set \"shared = yes\" in [gpu %u]",
                     dealer->owners[at]->name, job->name, gpu->index, pci_text(gpu->pci).text,
                     gpu->index);
}

static void deal_listed(struct dealer *dealer, const struct job *job)
{
    const struct gpu_choice *choice = &job->placement.gpus;
    unsigned line = section_line(job->section, "gpus");

    for (const struct gpu_id *id = choice->ids; id < choice->ids + choice->n_ids; id++) {
        const struct gpu *gpu = planner_find_gpu(dealer->planner, id, line);

        if (gpu && holds(hand_of(dealer, job), gpu))
            problems_add(dealer->planner->problems, SEVERITY_ERROR, line,
                         "card %s is listed twice; for two tasks on it set \"tasks_per_gpu\"",
                         id->text);
        else
            deal(dealer, job, gpu, id);
    }
}

static void deal_all(struct dealer *dealer, const struct job *job)
{
    struct planner *planner = dealer->planner;
    const struct gpu_choice *choice = &job->placement.gpus;
    unsigned line = section_line(job->section, "gpus");
    CLEANUP(freep) bool *is_excepted = xcalloc(planner->rig->n_gpus, sizeof(bool));

    for (size_t i = 0; i < choice->n_ids; i++) {
        const struct gpu_id *id = &choice->ids[i];
        size_t n_errors = planner->problems->n_errors;
        const struct gpu *gpu = planner_find_gpu(planner, id, line);

        if (gpu)
            is_excepted[position(planner, gpu)] = true;
        else if (planner->rig->n_gpus > 0 && planner->problems->n_errors == n_errors)
            problems_add(
                planner->problems, SEVERITY_WARNING, line,
                "this rig has no card %s to leave out; \"crunchbox probe\" lists its cards",
                id->text);
    }
    for (size_t i = 0; i < planner->rig->n_gpus; i++)
        if (!is_excepted[i] && planner->gpus[i].enabled)
            deal(dealer, job, &planner->rig->gpus[i], NULL);
}

static bool is_left(const struct dealer *dealer, size_t at)
{
    return !dealer->owners[at] && dealer->planner->gpus[at].enabled;
}

/* Deals the job one card that is left, if `only_its_own` one that it had before. */
static void deal_one_left(struct dealer *dealer, const struct job *job, bool only_its_own)
{
    const struct rig *rig = dealer->planner->rig;

    for (size_t i = 0; i < rig->n_gpus; i++) {
        if (is_left(dealer, i) &&
            (!only_its_own || memory_count(dealer->planner, job, &rig->gpus[i], false))) {
            deal(dealer, job, &rig->gpus[i], NULL);
            return;
        }
    }
}

static bool takes_rest(const struct job *job)
{
    return job_has_slots(job) && job->placement.gpus.rule == GPUS_REST;
}

/* Round by round, so that the jobs' shares differ by one card at most. */
static void deal_rest(struct dealer *dealer)
{
    const struct profile *profile = dealer->planner->profile;
    size_t n_jobs = 0;
    size_t n_left = 0;

    for (size_t i = 0; i < profile->n_jobs; i++)
        n_jobs += takes_rest(&profile->jobs[i]);
    for (size_t i = 0; i < dealer->planner->rig->n_gpus; i++)
        n_left += is_left(dealer, i);

    /* Each job's old cards up to its even share, then others up to it, then the odd ones alike. */
    for (int pass = 0; pass < 4 && n_jobs > 0; pass++) {
        size_t share = n_left / n_jobs + pass / 2;

        for (size_t i = 0; i < profile->n_jobs; i++)
            for (size_t n = dealer->hands[i].n_cards; takes_rest(&profile->jobs[i]) && n < share;
                 n++)
                deal_one_left(dealer, &profile->jobs[i], pass % 2 == 0);
    }
}

static unsigned tasks_wanted(const struct job *job, const struct card *card)
{
    const struct placement *placement = &job->placement;

    for (size_t i = 0; card->gpu && i < placement->n_tuned; i++)
        if (pci_equal(placement->tuned[i].gpu, card->gpu->pci))
            return placement->tuned[i].count;
    return MAX(placement->tasks_per_gpu, 1);
}

/* How many of the job's tasks a card may have in one of three passes, from the best claim down. */
static unsigned tasks_allowed(const struct planner *planner, const struct job *job,
                              const struct card *card, int pass)
{
    bool is_offered = card->gpu && is_enabled(planner, card->gpu);
    unsigned wanted = tasks_wanted(job, card);

    if (pass == 0) {
        unsigned held = is_offered ? memory_count(planner, job, card->gpu, card->gpu->absence) : 0;

        return MIN(held, wanted);
    }
    return pass == 2 || (is_offered && !card->gpu->absence) ? wanted : 0;
}

/* Spreads `max_tasks` evenly: first where they were, then on cards that can work. */
static void spread_tasks(const struct planner *planner, const struct job *job, struct hand *hand,
                         size_t n_tasks)
{
    CLEANUP(freep) unsigned *allowed = xcalloc(hand->n_cards, sizeof(unsigned));

    for (int pass = 0; pass < 3; pass++) {
        unsigned n_rounds = 0;

        for (size_t i = 0; i < hand->n_cards; i++) {
            allowed[i] = tasks_allowed(planner, job, &hand->cards[i], pass);
            n_rounds = MAX(n_rounds, allowed[i]);
        }
        for (unsigned round = 0; round < n_rounds; round++) {
            for (size_t i = 0; i < hand->n_cards && n_tasks > 0; i++) {
                if (hand->cards[i].n_tasks == round && round < allowed[i]) {
                    hand->cards[i].n_tasks++;
                    n_tasks--;
                }
            }
        }
    }
}

/* Allocates the reason why the card can take no work, or is NULL. */
static char *explain_card(const struct planner *planner, const struct card *card)
{
    const struct gpu *gpu = card->gpu;

    if (!gpu)
        return xasprintf("this rig has no card %s; \"crunchbox probe\" lists its cards",
                         card->id->text);
    if (!is_enabled(planner, gpu))
        return xasprintf("card %u is disabled; enable it in its [gpu] section, or take it out of "
                         "\"gpus\"",
                         gpu->index);
    if (gpu->absence)
        return xasprintf("card %u (%s) can take no work: %s", gpu->index, pci_text(gpu->pci).text,
                         gpu->absence);
    return NULL;
}

static void add_seat(struct planner *planner, struct seat seat)
{
    *ARRAY_APPEND(planner->seats, planner->n_seats) = seat;
}

static size_t count_seats_on_cards(const struct job *job, const struct hand *hand)
{
    const struct placement *placement = &job->placement;

    if (!job_has_slots(job) || !job_wants_gpus(job))
        return 0;
    if (hand->n_cards == 0)
        return placement->optional ? 0 : 1;

    size_t n_tasks = 0;
    for (size_t i = 0; i < hand->n_cards; i++)
        n_tasks += tasks_wanted(job, &hand->cards[i]);
    return MIN(n_tasks, placement->max_tasks ?: SIZE_MAX);
}

static size_t count_seats_on_cores(const struct planner *planner, const struct job *job,
                                   size_t n_on_cards)
{
    const struct placement *placement = &job->placement;
    size_t n_tasks = placement->tasks;

    if (!job_has_slots(job) || (job_wants_gpus(job) && !placement->also_on_cores))
        return 0;
    if (placement->fills_threads)
        n_tasks = MAX(planner->threads[job - planner->profile->jobs], 1);
    return placement->max_tasks ? MIN(n_tasks, placement->max_tasks - n_on_cards) : n_tasks;
}

static void add_seats_on_cards(struct planner *planner, const struct job *job, struct hand *hand,
                               size_t n_seats)
{
    for (size_t i = 0; hand->n_cards == 0 && i < n_seats; i++) {
        struct seat seat = {.job = job, .on_card = true};

        seat.no_card = xasprintf("%s; set \"optional = yes\" if that is as it should be",
                                 planner->rig->n_gpus > 0 ? "no card is left for this job"
                                                          : "no card has been found");
        add_seat(planner, seat);
    }
    spread_tasks(planner, job, hand, n_seats);
    for (size_t i = 0; i < hand->n_cards; i++) {
        const struct card *card = &hand->cards[i];

        for (unsigned round = 0; round < card->n_tasks; round++)
            add_seat(planner, (struct seat){.job = job,
                                            .on_card = true,
                                            .gpu = card->gpu,
                                            .no_card = explain_card(planner, card),
                                            .round = round});
    }
}

static void add_bench(struct planner *planner, const struct job *job, size_t n_seats)
{
    if (n_seats > 0)
        *ARRAY_APPEND(planner->benches, planner->n_benches) = (struct bench){job, NULL, n_seats};
}

static void seat_jobs(struct dealer *dealer)
{
    struct planner *planner = dealer->planner;
    size_t first = 0;

    /* Never NULL, since loops take its end. */
    planner->seats = NEW(struct seat);
    for (size_t i = 0; i < planner->profile->n_jobs; i++) {
        const struct job *job = &planner->profile->jobs[i];
        size_t n_on_cards = count_seats_on_cards(job, &dealer->hands[i]);
        size_t n_on_cores = count_seats_on_cores(planner, job, n_on_cards);

        if (planner->n_seats + n_on_cards + n_on_cores > SLOTS_MAX) {
            problems_add(
                planner->problems, SEVERITY_ERROR,
                section_line(job->section, job_wants_gpus(job) ? "tasks_per_gpu" : "tasks"),
                "[job %s] makes more than 4,096 slots on this rig; give it fewer tasks", job->name);
            break;
        }
        if (n_on_cards > 0)
            add_seats_on_cards(planner, job, &dealer->hands[i], n_on_cards);
        for (size_t n = 0; n < n_on_cores; n++)
            add_seat(planner, (struct seat){.job = job});
        add_bench(planner, job, n_on_cards);
        add_bench(planner, job, n_on_cores);
    }
    for (size_t i = 0; i < planner->n_benches; i++) {
        planner->benches[i].seats = planner->seats + first;
        first += planner->benches[i].n_seats;
    }
}

void planner_make_seats(struct planner *planner)
{
    const struct profile *profile = planner->profile;
    CLEANUP(freep) struct hand *hands = xcalloc(profile->n_jobs, sizeof(struct hand));
    CLEANUP(freep) const struct job **owners = xcalloc(planner->rig->n_gpus, sizeof(void *));
    struct dealer dealer = {planner, hands, owners};

    for (size_t i = 0; i < profile->n_jobs; i++) {
        const struct job *job = &profile->jobs[i];

        if (job_has_slots(job) && job->placement.gpus.rule == GPUS_LISTED)
            deal_listed(&dealer, job);
        if (job_has_slots(job) && job->placement.gpus.rule == GPUS_ALL)
            deal_all(&dealer, job);
    }
    deal_rest(&dealer);
    seat_jobs(&dealer);
    for (size_t i = 0; i < profile->n_jobs; i++)
        free(hands[i].cards);
}
