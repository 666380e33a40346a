/*
 * The Collatz search on a card. The host defines JUMP_BITS, TAIL_BITS and GROUP_SIZE.
 *
 * A path is one merge in one block. Neighbouring threads take neighbouring merges, so their loads
 * coalesce and their paths often run together. Each path jumps, by a table in shared memory, until
 * it is in the tail table. Numbers are 32-bit limbs, lowest first, which stay in registers.
 */
#define JUMP_SIZE (1 << JUMP_BITS)

/* A jump multiplies by at most 1.5^JUMP_BITS, which is less than 2^GROWTH_BITS. */
#define GROWTH_BITS (JUMP_BITS * 3 / 5 + 1)

#define NARROW_LIMBS 3 /* Near 2^71, enough for all but one path in 2^17. */
#define START_LIMBS 4
#ifndef WIDE_LIMBS
#define WIDE_LIMBS 8
#endif

#define STEPS_MAX 32768
#define GAVE_UP 0xffffffffU

/* As in tables.h. Aligned, it takes one load. */
struct __attribute__((aligned(16))) merge {
    u32 multiplier;
    u32 addend;
    u32 first;
    u16 weight;
    u16 steps;
};

/* As in card.c. A `max_delay` of GAVE_UP asks the host to do the launch's numbers itself. */
struct partial {
    u64 max_delay;
    u64 first; /* From the start of the launch. */
    u64 ties;
    u64 sum_delay;
    u64 sum_delay_sq;
    u64 serial; /* Of the launch. */
};

/* Entries of four bytes suffer half the bank conflicts of entries that hold 3^c too. */
struct jumps {
    u32 entries[JUMP_SIZE]; /* d << 4 | c */
    u32 powers[JUMP_BITS + 1];
};

/* The partials come after the jumps are done with, and sharing lets more groups run at once. */
union scratch {
    struct jumps jumps;
    struct partial partials[GROUP_SIZE];
};

FUNCTION void load_jumps(LOCAL struct jumps *jumps, GLOBAL const u32 *entries)
{
    for (u32 i = thread_index(); i < JUMP_SIZE; i += GROUP_SIZE)
        jumps->entries[i] = entries[i];
    if (thread_index() == 0) {
        jumps->powers[0] = 1;
        for (int c = 1; c <= JUMP_BITS; c++)
            jumps->powers[c] = 3 * jumps->powers[c - 1];
    }
}

FUNCTION void multiply_add(u32 *x, int limbs, u32 multiplier, u32 addend)
{
#pragma unroll
    for (int i = 0; i < limbs; i++) {
        u64 product = (u64)x[i] * multiplier + addend;

        x[i] = (u32)product;
        addend = (u32)(product >> 32);
    }
}

FUNCTION void drop_low_bits(u32 *x, int limbs)
{
#pragma unroll
    for (int i = 0; i < limbs - 1; i++)
        x[i] = x[i] >> JUMP_BITS | x[i + 1] << (32 - JUMP_BITS);
    x[limbs - 1] >>= JUMP_BITS;
}

FUNCTION bool is_in_tail(const u32 *x, int limbs)
{
    u32 above = x[0] >> TAIL_BITS;

#pragma unroll
    for (int i = 1; i < limbs; i++)
        above |= x[i];
    return above == 0;
}

/* `steps` plus the delay of `start`, or GAVE_UP if the path outgrows `limbs`. */
FUNCTION u32 walk(const u32 *start, int limbs, u32 steps, LOCAL const struct jumps *jumps,
                  GLOBAL const u16 *tail)
{
    u32 x[WIDE_LIMBS];

#pragma unroll
    for (int i = 0; i < limbs; i++)
        x[i] = i < START_LIMBS ? start[i] : 0;
    while (!is_in_tail(x, limbs)) {
        if (x[limbs - 1] >> (32 - GROWTH_BITS) || steps > STEPS_MAX)
            return GAVE_UP;

        u32 entry = jumps->entries[x[0] % JUMP_SIZE];
        u32 odd_steps = entry & 15;

        drop_low_bits(x, limbs);
        multiply_add(x, limbs, jumps->powers[odd_steps], entry >> 4);
        steps += JUMP_BITS + odd_steps;
    }
    return steps + tail[x[0]];
}

FUNCTION u32 delay_of(u64 h_low, u64 h_high, struct merge merge, LOCAL const struct jumps *jumps,
                      GLOBAL const u16 *tail)
{
    u32 start[START_LIMBS] = {(u32)h_low, (u32)(h_low >> 32), (u32)h_high, (u32)(h_high >> 32)};
    u32 delay = GAVE_UP;

    multiply_add(start, START_LIMBS, merge.multiplier, merge.addend);
    if (start[NARROW_LIMBS] == 0)
        delay = walk(start, NARROW_LIMBS, merge.steps, jumps, tail);
    if (delay == GAVE_UP)
        delay = walk(start, WIDE_LIMBS, merge.steps, jumps, tail);
    return delay;
}

FUNCTION struct partial combine(struct partial a, struct partial b)
{
    if (b.max_delay > a.max_delay) {
        a.max_delay = b.max_delay;
        a.first = b.first;
        a.ties = b.ties;
    } else if (b.max_delay == a.max_delay) {
        a.first = b.first < a.first ? b.first : a.first;
        a.ties += b.ties;
    }
    a.sum_delay += b.sum_delay;
    a.sum_delay_sq += b.sum_delay_sq;
    return a;
}

/* Leaves the group's answer in partials[0]. */
FUNCTION void reduce(LOCAL struct partial *partials, struct partial own)
{
    u32 self = thread_index();

    partials[self] = own;
    for (u32 width = GROUP_SIZE / 2; width > 0; width /= 2) {
        group_barrier();
        if (self < width)
            partials[self] = combine(partials[self], partials[self + width]);
    }
}

/* Covers `n_blocks` blocks of 2^merge_bits numbers from block h, and writes a partial a group. */
KERNEL(GROUP_SIZE)
collatz_search(u64 serial, u64 h_low, u64 h_high, u64 n_blocks, u64 merge_bits, u64 n_merges,
               GLOBAL const struct merge *RESTRICT merges, GLOBAL const u32 *RESTRICT entries,
               GLOBAL const u16 *RESTRICT tail, GLOBAL struct partial *RESTRICT partials)
{
    SHARED union scratch scratch;
    struct partial own = {0, ~(u64)0, 0, 0, 0, serial};
    u32 self = group_index() * GROUP_SIZE + thread_index();
    u32 threads = group_count() * GROUP_SIZE;
    u32 width = (u32)n_merges;
    u32 block = self / width;
    u32 index = self % width;

    load_jumps(&scratch.jumps, entries);
    group_barrier();
    while (block < (u32)n_blocks) {
        struct merge merge = merges[index];
        u64 low = h_low + block;
        u64 delay = delay_of(low, h_high + (low < h_low), merge, &scratch.jumps, tail);
        u64 first = ((u64)block << merge_bits) + merge.first;
        u64 sum = delay * merge.weight;
        struct partial path = {delay, first, merge.weight, sum, sum * delay, serial};

        own = combine(own, path);
        block += threads / width;
        index += threads % width;
        if (index >= width) {
            index -= width;
            block++;
        }
    }
    group_barrier();
    reduce(scratch.partials, own);
    if (thread_index() == 0)
        partials[group_index()] = scratch.partials[0];
}
