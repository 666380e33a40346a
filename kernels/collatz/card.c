/* The host's side of search.cl. */
#include "kernels/collatz/card.h"

#include <errno.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/embedded.h"
#include "base/log.h"
#include "kernels/collatz/tables.h"

#define JUMP_BITS 12 /* 16 KiB of shared memory. */
#define TAIL_BITS 20 /* 2 MiB, which stays in a card's cache. */
#define GROUP_SIZE 256

/* Whole waves, whether a compute unit holds 2, 3, 4, 6 or 8 groups at once. */
#define GROUPS_PER_UNIT 24

#define LAUNCH_MAX (UINT64_C(1) << 36)

extern const struct embedded_file collatz_sources[];

/* As in search.cl. */
#define GAVE_UP UINT32_MAX
struct partial {
    uint64_t max_delay;
    uint64_t first;
    uint64_t ties;
    uint64_t sum_delay;
    uint64_t sum_delay_sq;
    uint64_t serial;
};

struct collatz_card {
    struct device *device;
    uint64_t sleep_usec;
    uint64_t launch_size;
    bool launch_size_is_fixed;
    uint64_t serial; /* Of the last launch. */

    unsigned max_groups;
    size_t n_merges;
    struct device_buffer *merges;
    struct device_buffer *no_merge;
    struct device_buffer *jumps;
    struct device_buffer *tail;
    struct device_buffer *partials;
    struct partial *read_back;
};

static char *make_source(void)
{
    return xasprintf("#define JUMP_BITS %d\n#define TAIL_BITS %d\n#define GROUP_SIZE %d\n"
                     "#line 1\n%s",
                     JUMP_BITS, TAIL_BITS, GROUP_SIZE,
                     embedded_find(collatz_sources, "search.cl")->bytes);
}

static int fill_buffers(struct collatz_card *card, char **error)
{
    CLEANUP(freep) struct merge *merges = tables_merges(&card->n_merges);
    CLEANUP(freep) uint16_t *tail = tables_tail(TAIL_BITS);
    uint32_t jumps[1 << JUMP_BITS];
    const struct {
        struct device_buffer **buffer;
        const void *contents;
        size_t size;
    } buffers[] = {
        {&card->merges, merges, card->n_merges * sizeof(*merges)},
        {&card->no_merge, &MERGE_NONE, sizeof(struct merge)},
        {&card->jumps, jumps, sizeof(jumps)},
        {&card->tail, tail, sizeof(*tail) << TAIL_BITS},
        {&card->partials, NULL, card->max_groups * sizeof(struct partial)},
    };
    int r = 0;

    for (uint32_t residue = 0; residue < ARRAY_SIZE(jumps); residue++) {
        struct merge jump = tables_jump(residue, JUMP_BITS);

        jumps[residue] = jump.addend << 4 | (uint32_t)(jump.steps - JUMP_BITS);
    }
    for (size_t i = 0; i < ARRAY_SIZE(buffers) && r == 0; i++)
        r = device_buffer_new(card->device, buffers[i].contents, buffers[i].size, buffers[i].buffer,
                              error);
    return r;
}

int collatz_card_new(struct device *device, struct collatz_args args, struct collatz_card **ret,
                     char **error)
{
    CLEANUP(collatz_card_freep) struct collatz_card *card = NEW(struct collatz_card);
    CLEANUP(freep) char *source = make_source();

    card->device = device;
    card->sleep_usec = args.has_sleep ? args.sleep_msec * USEC_PER_MSEC : DEVICE_SLEEP_AUTO;
    card->launch_size_is_fixed = args.launch_bits > 0;
    card->launch_size = UINT64_C(1) << (args.launch_bits ?: BLOCK_BITS);
    card->max_groups = GROUPS_PER_UNIT * MAX(device_identity(device)->compute_units, 1);
    card->read_back = xcalloc(card->max_groups, sizeof(struct partial));

    int r = device_build(device, source, error) ?: fill_buffers(card, error);
    if (r < 0)
        return r;
    *ret = TAKE(card);
    return 0;
}

/* Returns how many partials it has read back. */
static int run(struct collatz_card *card, struct stretch stretch, char **error)
{
    u128 h = stretch.start >> stretch.merge_bits;
    uint64_t n_blocks = stretch.count >> stretch.merge_bits;
    uint64_t n_merges = stretch.merge_bits > 0 ? card->n_merges : 1;
    uint64_t groups = MIN((n_blocks * n_merges + GROUP_SIZE - 1) / GROUP_SIZE, card->max_groups);
    const struct device_argument arguments[] = {
        {.number = ++card->serial},
        {.number = (uint64_t)h},
        {.number = (uint64_t)(h >> 64)},
        {.number = n_blocks},
        {.number = stretch.merge_bits},
        {.number = n_merges},
        {.buffer = stretch.merge_bits > 0 ? card->merges : card->no_merge},
        {.buffer = card->jumps},
        {.buffer = card->tail},
        {.buffer = card->partials},
    };
    struct device_launch launch = {
        .function = "collatz_search",
        .groups = (unsigned)groups,
        .group_size = GROUP_SIZE,
        .arguments = arguments,
        .n_arguments = ARRAY_SIZE(arguments),
    };

    int r = device_launch(card->device, &launch, error);
    if (r == 0)
        r = device_wait(card->device, card->sleep_usec, error);
    if (r == 0)
        r = device_read(card->device, card->partials, card->read_back,
                        groups * sizeof(struct partial), error);
    return r < 0 ? r : (int)groups;
}

/* A card that is reset can drop a launch without a word, and leave the last one's answer. */
static bool is_possible(const struct partial *partial, uint64_t serial, struct stretch stretch)
{
    return partial->serial == serial && partial->first < stretch.count && partial->ties > 0 &&
           partial->ties <= stretch.count;
}

static int gather(const struct collatz_card *card, int n_partials, struct stretch stretch,
                  struct tally *tally, char **error)
{
    struct tally all = {0};

    for (int i = 0; i < n_partials; i++) {
        const struct partial *partial = &card->read_back[i];

        if (!is_possible(partial, card->serial, stretch))
            return fail(error, -EIO,
                        "the device gave an impossible answer; check its clocks and cooling");
        if (partial->max_delay == GAVE_UP)
            return -EOVERFLOW;
        tally_combine(&all, &(struct tally){
                                .max_delay = (uint32_t)partial->max_delay,
                                .first_n = stretch.start + partial->first,
                                .ties = partial->ties,
                                .sum_delay = partial->sum_delay,
                                .sum_delay_sq = partial->sum_delay_sq,
                            });
    }
    tally_combine(tally, &all);
    return 0;
}

/* Keeps launches near the budget, or at a few sleeps if those are longer. */
static void resize(struct collatz_card *card, uint64_t taken_usec, uint64_t budget_usec)
{
    if (card->sleep_usec != DEVICE_SLEEP_AUTO)
        budget_usec = MAX(budget_usec, 8 * card->sleep_usec);
    if (taken_usec < budget_usec / 2)
        card->launch_size = MIN(card->launch_size * 2, LAUNCH_MAX);
    else if (taken_usec > budget_usec * 2)
        card->launch_size = MAX(card->launch_size / 2, BLOCK_SIZE);
}

int collatz_card_step(struct collatz_card *card, u128 next, u128 end, uint64_t budget_usec,
                      struct tally *tally, uint64_t *ret_count, char **error)
{
    struct stretch stretch = tables_stretch(next, end, card->launch_size);
    uint64_t began_usec = clock_now_usec();

    int r = run(card, stretch, error);
    if (r < 0)
        return r;
    if (!card->launch_size_is_fixed && stretch.count == card->launch_size)
        resize(card, clock_now_usec() - began_usec, budget_usec);
    *ret_count = stretch.count;
    return gather(card, r, stretch, tally, error);
}

void collatz_card_free(struct collatz_card *card)
{
    if (!card)
        return;
    free(card->read_back);
    free(card);
}
