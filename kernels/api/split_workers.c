/* Dealing by speed. */
#include "kernels/api/split_workers.h"

#include <math.h>

#include "kernels/api/catalog.h"

/* A hand's least portion is its part of a unit divided by this. So is one that measures it. */
#define FINEST 16

void crew_join(struct crew *crew, struct hand *hand)
{
    *hand = (struct hand){.crew = crew, .next = crew->first};
    crew->first = hand;
}

void crew_leave(struct hand *hand)
{
    if (!hand->crew)
        return;

    struct hand **link = &hand->crew->first;
    while (*link != hand)
        link = &(*link)->next;
    *link = hand->next;
    *hand = (struct hand){0};
}

static bool is_measured(const struct hand *hand)
{
    return hand->rate > 0 && isfinite(hand->rate);
}

/* Its part of the crew's speed. Those that are not yet measured count as average. */
static double find_part(const struct hand *hand)
{
    double n_hands = 0;
    double n_measured = 0;
    double sum = 0;

    for (const struct hand *each = hand->crew->first; each; each = each->next) {
        n_hands++;
        n_measured += is_measured(each);
        sum += is_measured(each) ? each->rate : 0;
    }
    return is_measured(hand) ? hand->rate / sum * n_measured / n_hands : 1 / n_hands;
}

unsigned crew_portion_size(const struct hand *hand, unsigned open_shares, bool is_last_unit)
{
    double part = find_part(hand);
    double least = part * KERNEL_SHARES / FINEST;

    if (!is_measured(hand))
        return (unsigned)ceil(least);
    return (unsigned)ceil(is_last_unit ? fmax(part * open_shares / 2, least)
                                       : part * KERNEL_SHARES);
}
