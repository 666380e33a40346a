/* Dealing by speed. */
#include "kernels/api/split_workers.h"

#include <math.h>

#include "kernels/api/catalog.h"

/* A hand's least portion is its part of a unit divided by this. So is one that measures it. */
#define FINEST 16

void split_workers_join(struct split_workers *split_workers, struct hand *hand)
{
    *hand = (struct hand){.split_workers = split_workers, .next = split_workers->first};
    split_workers->first = hand;
}

void split_workers_leave(struct hand *hand)
{
    if (!hand->split_workers)
        return;

    struct hand **link = &hand->split_workers->first;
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

    for (const struct hand *each = hand->split_workers->first; each; each = each->next) {
        n_hands++;
        n_measured += is_measured(each);
        sum += is_measured(each) ? each->rate : 0;
    }
    return is_measured(hand) ? hand->rate / sum * n_measured / n_hands : 1 / n_hands;
}

unsigned split_workers_portion_size(const struct hand *hand, unsigned open_shares,
                                    bool is_last_unit)
{
    double part = find_part(hand);
    double least = part * KERNEL_SHARES / FINEST;

    if (!is_measured(hand))
        return (unsigned)ceil(least);
    return (unsigned)ceil(is_last_unit ? fmax(part * open_shares / 2, least)
                                       : part * KERNEL_SHARES);
}
