/*
 * The search on one CPU thread.
 *
 * Merges leave one path in four or five to follow. Those go on merging: neighbours that have taken
 * the same numbers of odd and even steps are still neighbours, and once they have fallen by a
 * factor of 2^FALL_BITS there is little room between them. So a path jumps only until it has fallen
 * that far. It nearly always lands on a value that a recent path landed on, and the rest of its
 * delay is in the memo.
 *
 * Paths jump in batches, a round at a time, so that no branch depends on where one ends and the
 * processor overlaps their multiplications.
 */
#include "kernels/collatz/sweep.h"

#include <pthread.h>

#include "base/alloc.h"

#define JUMP_BITS 14
#define JUMP_SIZE (1U << JUMP_BITS)
#define FALL_BITS 9
#define MEMO_BITS 12
#define BATCH_SIZE 512

/* A jump multiplies by less than 2^JUMP_BITS, so from below this it cannot overflow. */
#define CEILING ((u128)1 << (128 - JUMP_BITS))

/* In one fall. All the falls from 2^96 together then stay within the limit on steps. */
#define JUMPS_MAX 128

struct jump {
    uint32_t multiplier;
    uint32_t steps : 8;
    uint32_t addend : 24;
};

struct sweep_tables {
    struct jump jumps[JUMP_SIZE];
    uint16_t *tail; /* Below JUMP_SIZE, where a jump could pass 1. */
    struct path_limits limits;

    /* Built on first use: small units never need them. */
    pthread_mutex_t merges_lock;
    struct merge *merges;
    size_t n_merges;
};

/* A value below 2^96, and its delay. */
struct memo {
    uint64_t low;
    uint32_t high;
    uint32_t delay;
};

struct sweep {
    struct sweep_tables *tables;
    struct memo memo[1 << MEMO_BITS];

    /* The batch. A path that the jumps cannot follow has the value 0. */
    u128 values[BATCH_SIZE];
    uint32_t steps[BATCH_SIZE];
    uint32_t falling[BATCH_SIZE]; /* The indexes of the paths that have not landed. */
};

/* A batch's numbers: path i starts at `start` + `merges[i].first`. */
struct batch {
    u128 start;
    unsigned merge_bits;
    const struct merge *merges;
    size_t count;
};

struct sweep_tables *sweep_tables_new(struct path_limits limits)
{
    struct sweep_tables *tables = NEW(struct sweep_tables);

    for (uint32_t residue = 0; residue < JUMP_SIZE; residue++) {
        struct merge jump = tables_jump(residue, JUMP_BITS);

        tables->jumps[residue] = (struct jump){jump.multiplier, jump.steps, jump.addend};
    }
    tables->tail = tables_tail(JUMP_BITS);
    tables->limits = limits;
    pthread_mutex_init(&tables->merges_lock, NULL);
    return tables;
}

void sweep_tables_free(struct sweep_tables *tables)
{
    if (!tables)
        return;
    pthread_mutex_destroy(&tables->merges_lock);
    free(tables->merges);
    free(tables->tail);
    free(tables);
}

struct sweep *sweep_new(struct sweep_tables *tables)
{
    struct sweep *sweep = NEW(struct sweep);

    sweep->tables = tables;
    /* An empty entry then tells the truth, about the value 0. */
    for (size_t i = 0; i < ARRAY_SIZE(sweep->memo); i++)
        sweep->memo[i].delay = PATH_UNRESOLVED;
    return sweep;
}

void sweep_free(struct sweep *sweep)
{
    free(sweep);
}

static inline u128 jump(const struct sweep_tables *tables, u128 value, uint32_t *steps)
{
    const struct jump *entry = &tables->jumps[(size_t)value % JUMP_SIZE];

    *steps += entry->steps;
    return (value >> JUMP_BITS) * entry->multiplier + entry->addend;
}

static inline bool is_too_high(u128 value)
{
    return (uint64_t)(value >> 64) >= (uint64_t)(CEILING >> 64);
}

static uint32_t walk(struct sweep *sweep, u128 value);

/* The delay of a value below 2^96, or PATH_UNRESOLVED if the jumps cannot follow it. */
static inline uint32_t recall(struct sweep *sweep, u128 value)
{
    uint64_t low = (uint64_t)value;
    uint32_t high = (uint32_t)(value >> 64);
    struct memo *memo = &sweep->memo[low * UINT64_C(0x9e3779b97f4a7c15) >> (64 - MEMO_BITS)];

    if (__builtin_expect(memo->low != low || memo->high != high, 0))
        *memo = (struct memo){low, high, walk(sweep, value)};
    return memo->delay;
}

/* Works out what the memo lacks, by falling to where it has a better chance. */
static uint32_t walk(struct sweep *sweep, u128 value)
{
    u128 floor = MAX(value >> FALL_BITS, JUMP_SIZE);
    uint32_t steps = 0;

    if (value < JUMP_SIZE)
        return value > 0 ? sweep->tables->tail[value] : PATH_UNRESOLVED;
    for (unsigned jumps = 0; value >= floor; jumps++) {
        if (is_too_high(value) || jumps == JUMPS_MAX)
            return PATH_UNRESOLVED;
        value = jump(sweep->tables, value, &steps);
    }

    uint32_t rest = recall(sweep, value);
    return rest == PATH_UNRESOLVED ? rest : steps + rest;
}

/* Takes the steps that the merges stand for. */
static void set_out(struct sweep *sweep, const struct batch *batch)
{
    u128 h = batch->start >> batch->merge_bits;

    for (size_t i = 0; i < batch->count; i++) {
        const struct merge *merge = &batch->merges[i];

        sweep->values[i] = h * merge->multiplier + merge->addend;
        sweep->steps[i] = merge->steps;
        sweep->falling[i] = (uint32_t)i;
    }
}

/* Gives each falling path one jump. Returns how many are still falling. */
static size_t jump_all(struct sweep *sweep, size_t n_falling, u128 floor)
{
    const struct sweep_tables *tables = sweep->tables;
    size_t n_left = 0;
    bool aloft[BATCH_SIZE];

    for (size_t at = 0; at < n_falling; at++) {
        uint32_t i = sweep->falling[at];
        u128 value = sweep->values[i];

        if (__builtin_expect(is_too_high(value), 0))
            value = 0;
        value = jump(tables, value, &sweep->steps[i]);
        sweep->values[i] = value;
        aloft[at] = value >= floor;
    }
    /* Apart, so that no load above waits to learn where these stores go. */
    for (size_t at = 0; at < n_falling; at++) {
        sweep->falling[n_left] = sweep->falling[at];
        n_left += aloft[at];
    }
    return n_left;
}

/* Adds the paths to the tally. Only one that is as long as any so far takes the slow way in. */
static void land(struct sweep *sweep, const struct batch *batch, struct tally *tally)
{
    uint64_t sum = 0;
    uint64_t sum_sq = 0;

    for (size_t i = 0; i < batch->count; i++) {
        const struct merge *merge = &batch->merges[i];
        uint32_t rest = recall(sweep, sweep->values[i]);
        uint64_t delay = (uint64_t)sweep->steps[i] + rest;

        if (__builtin_expect(delay >= tally->max_delay, 0)) {
            u128 n = batch->start + merge->first;

            if (rest == PATH_UNRESOLVED)
                delay = path_delay(n, sweep->tables->limits);
            tally_add(tally, n, (uint32_t)delay, merge->weight);
            continue;
        }
        sum += delay * merge->weight;
        sum_sq += delay * merge->weight * delay;
    }
    tally->sum_delay += sum;
    tally->sum_delay_sq += sum_sq;
}

static void run_batch(struct sweep *sweep, const struct batch *batch, struct tally *tally)
{
    u128 floor = MAX(batch->start >> FALL_BITS, JUMP_SIZE);
    /* With a small h, a path may be in the tail already, and must not jump. */
    size_t n_falling = batch->start >> batch->merge_bits >= JUMP_SIZE ? batch->count : 0;

    set_out(sweep, batch);
    for (unsigned jumps = 0; n_falling > 0 && jumps < JUMPS_MAX; jumps++)
        n_falling = jump_all(sweep, n_falling, floor);
    for (size_t at = 0; at < n_falling; at++)
        sweep->values[sweep->falling[at]] = 0;
    land(sweep, batch, tally);
}

static void run_block(struct sweep *sweep, u128 start, struct tally *tally)
{
    struct sweep_tables *tables = sweep->tables;

    pthread_mutex_lock(&tables->merges_lock);
    if (!tables->merges)
        tables->merges = tables_merges(&tables->n_merges);
    pthread_mutex_unlock(&tables->merges_lock);

    for (size_t done = 0; done < tables->n_merges; done += BATCH_SIZE) {
        size_t count = MIN(tables->n_merges - done, BATCH_SIZE);

        run_batch(sweep, &(struct batch){start, BLOCK_BITS, tables->merges + done, count}, tally);
    }
}

static void run_unmerged(struct sweep *sweep, struct stretch stretch, struct tally *tally)
{
    struct merge offsets[BATCH_SIZE];

    for (uint32_t i = 0; i < BATCH_SIZE; i++)
        offsets[i] = (struct merge){.multiplier = 1, .addend = i, .first = i, .weight = 1};
    for (uint64_t done = 0; done < stretch.count; done += BATCH_SIZE) {
        size_t count = MIN(stretch.count - done, BATCH_SIZE);

        run_batch(sweep, &(struct batch){stretch.start + done, 0, offsets, count}, tally);
    }
}

void sweep_run(struct sweep *sweep, struct stretch stretch, struct tally *tally)
{
    if (stretch.merge_bits > 0)
        run_block(sweep, stretch.start, tally);
    else
        run_unmerged(sweep, stretch, tally);
}
