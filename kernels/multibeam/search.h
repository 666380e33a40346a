/*
 * A search under way: a run of pairs, how many of them are done, and what those held. This is all
 * that a checkpoint needs, and any back end can take it further.
 */
#pragma once

#include "kernels/multibeam/findings.h"
#include "kernels/multibeam/unit.h"

struct mb_search {
    const struct mb_unit *unit;
    uint32_t *pairs; /* Indexes into the plan, ascending. */
    uint32_t n_pairs;
    uint32_t n_done;
    struct mb_findings findings;
};

/* Of the plan's pairs from `first` up to, and not including, `end`. */
struct mb_search mb_search_range(const struct mb_unit *unit, uint32_t first, uint32_t end);

/* Of only the pairs that a result file names. Fails with -EBADMSG, as mb_records_parse() does. */
int mb_search_replay(const struct mb_unit *unit, struct span result, struct mb_search *ret,
                     char **error);

static inline bool mb_search_is_finished(const struct mb_search *search)
{
    return search->n_done == search->n_pairs || mb_findings_overflow(&search->findings);
}

void mb_search_clear(struct mb_search *search);
