/*
 * Slot numbers. A number chooses a directory, and with it checkpoints, so it stays with its card.
 * It passes to another card only when that one takes the old one's place.
 */
#include <limits.h>
#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/plan/memory.h"

/* Borrowed slots of a job that has its own count from here, which leaves those room to grow. */
#define FIRST_BORROWED 100
#define UNNUMBERED UINT_MAX

/* Something that needs one of a job's numbers. */
struct claim {
    struct place place;
    struct seat *seat; /* NULL for a borrowed slot. */
    unsigned *number;
};

/* One job's numbers. */
struct ledger {
    bool is_taken[NUMBERS_MAX];
    bool is_saved[NUMBERS_MAX]; /* For a card or a lender that may come back. */
    bool is_borrowed[NUMBERS_MAX];
};

static bool may_come_back(const struct planner *planner, const char *place)
{
    struct pci_address pci;

    return pci_parse(place, &pci, NULL) < 0 || rig_find_gpu(planner->rig, pci);
}

static struct claim *find_open_claim(struct claim *claims, size_t n_claims, const char *place)
{
    for (size_t i = 0; i < n_claims; i++)
        if (*claims[i].number == UNNUMBERED && *place && text_equal(claims[i].place.text, place))
            return &claims[i];
    return NULL;
}

static void recall_numbers(const struct planner *planner, const struct job *job,
                           struct claim *claims, size_t n_claims, struct ledger *ledger)
{
    const json_t *records = json_object_get(planner->remembered, job->name);
    const json_t *record;
    size_t i;

    json_array_foreach(records, i, record) {
        const char *place = json_get_text(record, "place");
        int number = record_number(record);

        if (number < 0 || ledger->is_taken[number])
            continue;

        struct claim *claim = find_open_claim(claims, n_claims, place);
        if (!claim) {
            ledger->is_saved[number] =
                json_get_flag(record, "retired") && may_come_back(planner, place);
            continue;
        }
        *claim->number = (unsigned)number;
        ledger->is_taken[number] = true;
        if (claim->seat)
            record_recall(record, claim->seat);
    }
}

/* A slot that waits for an unknown card never runs, so it may show a number that is saved. */
static bool is_free(const struct ledger *ledger, unsigned number, const struct claim *claim)
{
    return !ledger->is_taken[number] && !ledger->is_borrowed[number] &&
           !(ledger->is_saved[number] && *claim->place.text);
}

/* Saved numbers give way only if a damaged memory has saved them all. */
static unsigned take_number(struct ledger *ledger, unsigned first, const struct claim *claim)
{
    unsigned number = first;

    while (number < NUMBERS_MAX && !is_free(ledger, number, claim))
        number++;
    if (number == NUMBERS_MAX)
        for (number = first; ledger->is_taken[number];)
            number++;
    ledger->is_taken[number] = true;
    return number;
}

static void number_claims(const struct planner *planner, const struct job *job,
                          struct claim *claims, size_t n_claims, struct ledger *ledger,
                          unsigned first)
{
    for (size_t i = 0; i < n_claims; i++)
        *claims[i].number = UNNUMBERED;
    recall_numbers(planner, job, claims, n_claims, ledger);
    for (size_t i = 0; i < n_claims; i++)
        if (*claims[i].number == UNNUMBERED)
            *claims[i].number = take_number(ledger, first, &claims[i]);
}

static int compare_numbers(const void *a, const void *b)
{
    return (int)((const struct seat *)a)->number - (int)((const struct seat *)b)->number;
}

/* The job's own slots must not get the directory of one that it borrows. */
static void save_borrowed_numbers(const struct planner *planner, const struct job *job,
                                  struct ledger *ledger)
{
    const json_t *records = json_object_get(planner->remembered, job->name);
    const json_t *record;
    size_t i;

    json_array_foreach(records, i, record) {
        int number = record_number(record);

        if (number >= 0 && strchr(json_get_text(record, "place"), '/'))
            ledger->is_borrowed[number] = true;
    }
}

static void number_own(const struct planner *planner, const struct bench *bench)
{
    CLEANUP(freep) struct claim *claims = xcalloc(bench->n_seats, sizeof(struct claim));
    CLEANUP(freep) struct ledger *ledger = NEW(struct ledger);

    for (size_t i = 0; i < bench->n_seats; i++) {
        struct seat *seat = &bench->seats[i];

        seat->share_before = NAN;
        seat->want_before = NAN;
        claims[i] = (struct claim){seat_place(seat), seat, &seat->number};
    }
    save_borrowed_numbers(planner, bench->job, ledger);
    number_claims(planner, bench->job, claims, bench->n_seats, ledger, 0);
}

static void number_borrowed(const struct planner *planner, const struct job *job)
{
    CLEANUP(freep) struct claim *claims = NULL;
    CLEANUP(freep) struct ledger *ledger = NEW(struct ledger);
    size_t n_claims = 0;

    for (struct seat *seat = planner->seats; seat < planner->seats + planner->n_seats; seat++) {
        if (seat->job == job)
            ledger->is_taken[seat->number] = true;
        if (seat->job->fallback == job)
            *ARRAY_APPEND(claims, n_claims) =
                (struct claim){seat_id(seat), NULL, &seat->borrower_number};
    }
    number_claims(planner, job, claims, n_claims, ledger, job->standby ? 0 : FIRST_BORROWED);
}

static bool is_first_lender(const struct planner *planner, const struct bench *bench)
{
    for (const struct bench *other = planner->benches; other < bench; other++)
        if (other->job->fallback == bench->job->fallback)
            return false;
    return true;
}

void planner_number_seats(struct planner *planner)
{
    for (size_t i = 0; i < planner->n_benches; i++) {
        struct bench all = planner->benches[i];

        /* A job's seats on cards and on cores draw on the same numbers. */
        if (i + 1 < planner->n_benches && planner->benches[i + 1].job == all.job)
            all.n_seats += planner->benches[++i].n_seats;
        number_own(planner, &all);
    }
    for (size_t i = 0; i < planner->n_benches; i++)
        qsort(planner->benches[i].seats, planner->benches[i].n_seats, sizeof(struct seat),
              compare_numbers);
    for (size_t i = 0; i < planner->n_benches; i++) {
        const struct bench *bench = &planner->benches[i];

        if (bench->job->fallback && is_first_lender(planner, bench))
            number_borrowed(planner, bench->job->fallback);
    }
}
