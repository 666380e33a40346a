/*
 * The Collatz search on a card. The host defines GROUP_SIZE, TAIL_BITS and the constants of
 * landing.h, and puts limbs.cl, jump.cl and delay.cl before this.
 *
 * A path is one merge in one block. Neighbouring threads take neighbouring merges, so their loads
 * coalesce and their paths often run together. Each path jumps, by a table in shared memory, until
 * it lands in the memo. The few that miss it, and the memo's own values, jump on to the tail table.
 */

/* As in tables.h. Aligned, it takes one load. */
struct __attribute__((aligned(16))) merge {
    u32 multiplier;
    u32 addend;
    u32 first;
    u16 weight;
    u16 steps;
};

/* As in program.c. A `max_delay` of GAVE_UP asks the host to do the launch's numbers itself. */
struct partial {
    u64 max_delay;
    u64 first; /* From the start of the series. */
    u64 ties;
    u64 sum_delay;
    u64 sum_delay_sq;
    u64 serial; /* Of the launch. */
};

/* The partials come after the tables are done with, and sharing lets more groups run at once. */
union scratch {
    struct tables tables;
    struct partial partials[GROUP_SIZE];
};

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

FUNCTION void count_path(struct partial *own, u32 delay, u32 weight, u64 first)
{
    if (delay >= (u32)own->max_delay) {
        bool is_tie = delay == (u32)own->max_delay && own->ties > 0;

        /* A thread meets its numbers in rising order. */
        own->first = is_tie ? own->first : first;
        own->ties = (is_tie ? own->ties : 0) + weight;
        own->max_delay = delay;
    }
    own->sum_delay += (u64)delay * weight;
    own->sum_delay_sq += (u64)(delay * weight) * delay;
}

/* Adds to what the launch before left, if `done` says that there was one. */
FUNCTION struct partial hand_in(struct partial group, GLOBAL const struct partial *before, u64 done,
                                bool has_memo)
{
    if (!has_memo || (done > 0 && before->serial != group.serial - 1))
        group.serial = 0;
    return done > 0 ? combine(group, *before) : group;
}

/*
 * Covers `n_blocks` blocks of 2^merge_bits numbers from block h, which is `done` numbers into its
 * series of launches, and writes a partial a group. With a `ceiling` of 0 it uses no memo.
 */
KERNEL(GROUP_SIZE)
collatz_search(u64 serial, u64 h_low, u64 h_high, u64 n_blocks, u64 merge_bits,
               GLOBAL const struct landing *RESTRICT landings, GLOBAL const u32 *RESTRICT entries,
               GLOBAL const u16 *RESTRICT tail, GLOBAL const u16 *RESTRICT memo,
               GLOBAL const u64 *RESTRICT stamp, u64 done, u64 floor_height, u64 ceiling,
               u64 fall_limbs, u64 n_merges, GLOBAL const struct merge *RESTRICT merges,
               GLOBAL struct partial *RESTRICT partials)
{
    SHARED union scratch scratch;
    struct partial own = {0, ~(u64)0, 0, 0, 0, serial};
    u32 self = group_index() * GROUP_SIZE + thread_index();
    u32 threads = group_count() * GROUP_SIZE;
    u32 width = (u32)n_merges;
    u32 block = self / width;
    u32 index = self % width;

    load_jumps(&scratch.tables.jumps, entries);
    if (ceiling > 0)
        load_places(scratch.tables.places, landings, h_low, h_high, n_blocks, merge_bits);
    group_barrier();
    while (block < (u32)n_blocks) {
        struct merge merge = merges[index];
        int height = HEIGHT_PER_ODD_STEP * (int)merge.steps - (int)floor_height;
        u64 low = h_low + block;
        u32 delay = UNKNOWN;
        u32 x[START_LIMBS];

        set_out(x, low, h_high + (low < h_low), merge.multiplier, merge.addend);
        if ((u32)fall_limbs == NARROW_LIMBS)
            delay = recall(x, NARROW_LIMBS, height, (u32)ceiling, &scratch.tables, memo);
        else if ((u32)fall_limbs == START_LIMBS)
            delay = recall(x, START_LIMBS, height, (u32)ceiling, &scratch.tables, memo);
        if (delay == UNKNOWN)
            delay = delay_of(x, merge.steps, &scratch.tables.jumps, tail);
        count_path(&own, delay, merge.weight, done + ((u64)block << merge_bits) + merge.first);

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
        partials[group_index()] = hand_in(scratch.partials[0], &partials[group_index()], done,
                                          ceiling == 0 || *stamp == serial);
}
