/* Who sits where, and who may run. */
#include "supervisor/kinds/boinc/host/seating.h"

#include <math.h>

#include "lib/base/text.h"
#include "supervisor/kinds/boinc/host/elapsed.h"

struct placement seating_placement(const struct order *order, const struct run *run)
{
    struct placement placement = {0};

    SEAT_FOREACH(seat, order) {
        if (seat->history.run != run)
            continue;
        cpuset_unite(&placement.cpus, &seat->cpus);
        placement.idle_priority |= seat->idle_priority;
        placement.n_seats++;
    }
    return placement;
}

static bool take_seat(struct order *order, struct run *run)
{
    struct seat *best = NULL;

    if (!order->admits)
        return false;
    SEAT_FOREACH(seat, order)
        if (seat->card == run->card && !seat->history.run && seat->want >= SEAT_LISTENING &&
            (!best || seat->want > best->want))
            best = seat;
    if (best)
        best->history.run = run;
    return best;
}

/* The client runs one beside a task with many threads, for its deadline's sake, and so must we. */
static void take_spare_seat(struct order *order, struct run *run)
{
    SEAT_FOREACH(seat, order) {
        const struct run *holder = seat->history.run;

        if (order->admits && seat->card == run->card && seat->want == SEAT_OPEN && holder &&
            !holder->is_leaving && seating_placement(order, holder).n_seats > 1) {
            seat->history.run = run;
            return;
        }
    }
}

static bool needs_more_seats(const struct order *order, const struct run *run)
{
    struct placement placement = seating_placement(order, run);
    unsigned threads = MAX(cpuset_count(&placement.cpus), placement.n_seats);

    return run->card == NO_CARD && threads < lround(run->facts.threads);
}

void seating_assign(struct order *order, struct run *runs, uint64_t now_usec)
{
    for (struct run *run = runs; run; run = run->next)
        if (!run->is_leaving && seating_placement(order, run).n_seats == 0 &&
            !take_seat(order, run))
            take_spare_seat(order, run);
    for (struct run *run = runs; run; run = run->next)
        while (!run->is_leaving && needs_more_seats(order, run) && take_seat(order, run))
            continue;
    SEAT_FOREACH(seat, order) {
        if (seat->history.run || seat->want < SEAT_LISTENING)
            seat->history.empty_since_usec = 0;
        else if (seat->history.empty_since_usec == 0)
            seat->history.empty_since_usec = now_usec;
    }
}

void seating_release(struct order *order, const struct run *run)
{
    SEAT_FOREACH(seat, order)
        if (seat->history.run == run)
            seat->history.run = NULL;
}

bool seating_is_shut(const struct order *order, int card)
{
    SEAT_FOREACH(seat, order)
        if (seat->card == card &&
            (seat->want >= SEAT_LISTENING || (seat->want == SEAT_HELD && seat->history.run)))
            return false;
    return true;
}

bool seating_cards_are_shut(const struct order *order)
{
    for (int card = 0; card < (int)order->n_cards; card++)
        if (!seating_is_shut(order, card))
            return false;
    return true;
}

bool seating_all_is_shut(const struct order *order)
{
    return seating_cards_are_shut(order) && seating_is_shut(order, NO_CARD);
}

bool seating_is_excluded(const struct order *order, int card)
{
    if (!seating_is_shut(order, card))
        return false;
    for (int other = 0; other < (int)order->n_cards; other++)
        if (text_equal(order->cards[other].type, order->cards[card].type) &&
            !seating_is_shut(order, other))
            return true;
    return false;
}

/* While others compute, the client counts a hold as run time, and aborts the task at its limit. */
static enum verdict hold(const struct run *run)
{
    return run->held_since_usec > 0 && elapsed_nears_limit(run) ? VERDICT_KILL : VERDICT_HOLD;
}

static bool has_open_seat(const struct order *order)
{
    SEAT_FOREACH(seat, order)
        if (seat->want >= SEAT_LISTENING)
            return true;
    return false;
}

static enum verdict judge_unseated(const struct order *order, const struct run *run)
{
    bool is_on_known_card = run->card != NO_CARD && run->card < (int)order->n_cards;

    /* CPU work from before the job gave up its cores is finished on the feeders' spare time. */
    if (run->card == NO_CARD && order_count_seats(order, NO_CARD) == 0 && has_open_seat(order))
        return order->cpu_is_hot ? hold(run) : VERDICT_RUN;
    /* Where nothing bars the client, it would only start another in this one's place. */
    if (seating_all_is_shut(order) || (run->card != NO_CARD && seating_cards_are_shut(order)) ||
        (is_on_known_card && seating_is_excluded(order, run->card)))
        return VERDICT_EVICT;
    return hold(run);
}

enum verdict seating_verdict(const struct order *order, const struct run *run)
{
    enum seat_want want = SEAT_OPEN;
    bool is_seated = false;

    SEAT_FOREACH(seat, order) {
        if (seat->history.run != run)
            continue;
        if (seat->kill == run->pid)
            return seat->stalled ? VERDICT_STALLED : VERDICT_KILL;
        want = MIN(want, seat->want);
        is_seated = true;
    }
    if ((run->is_leaving && want != SEAT_HELD) || want == SEAT_CLOSED)
        return VERDICT_EVICT;
    if (!is_seated)
        return judge_unseated(order, run);
    return want == SEAT_OPEN ? VERDICT_RUN : hold(run);
}
