/* Measuring a slot's use of its cores. */
#include "supervisor/slots/usage.h"

#include <math.h>
#include <string.h>

#include "lib/base/macros.h"

struct shares {
    double used;
    double starved;
};

bool usage_is_due(const struct usage *usage, uint64_t running_usec)
{
    uint64_t window_usec = usage->n_windows == 0 ? USAGE_FIRST_WINDOW_USEC : USAGE_WINDOW_USEC;

    return running_usec >= usage->marks[usage->n_windows].running_usec + window_usec;
}

void usage_add(struct usage *usage, struct usage_totals totals)
{
    if (usage->n_windows == USAGE_WINDOWS)
        memmove(usage->marks, usage->marks + 1, USAGE_WINDOWS * sizeof(usage->marks[0]));
    else
        usage->n_windows++;
    usage->marks[usage->n_windows] = totals;
}

static struct shares shares_over(const struct usage *usage, unsigned n_windows)
{
    const struct usage_totals *to = &usage->marks[usage->n_windows];
    const struct usage_totals *from = to - n_windows;
    double span = (double)(to->running_usec - from->running_usec);

    return (struct shares){
        .used = ((double)to->cpu_usec - (double)from->cpu_usec) / span,
        .starved = fmax((double)to->starved_usec - (double)from->starved_usec, 0) / span,
    };
}

/* The oldest window is left out: at first it holds the program's start. */
static struct shares settled_shares(const struct usage *usage)
{
    if (usage->n_windows < USAGE_WINDOWS_MIN)
        return (struct shares){NAN, NAN};
    return shares_over(usage, usage->n_windows - 1);
}

double usage_cores(const struct usage *usage)
{
    return usage->n_windows == 0 ? NAN : shares_over(usage, MIN(usage->n_windows, 2)).used;
}

double usage_demand(const struct usage *usage)
{
    struct shares shares = settled_shares(usage);

    return shares.used + shares.starved;
}

enum usage_hint usage_hint(const struct usage *usage, double cores_planned)
{
    struct shares shares = settled_shares(usage);
    double demand = shares.used + shares.starved;

    if (shares.starved > 0.1 && shares.starved > shares.used / 4)
        return HINT_STARVED;
    if (cores_planned >= 1 && demand < cores_planned - 0.75)
        return HINT_UNUSED;
    return HINT_NONE;
}

bool usage_outdates(double demand, double share)
{
    if (isnan(demand))
        return false;
    /* Quicker to give than to take back. */
    return isnan(share) || demand > share * 1.2 + 0.02 || demand < share * 0.6 - 0.02;
}
