/* The parts of the Collatz kernel that its answers do not show: limits, tables and stretches. */
#include "support/unit.h"

#include "kernels/collatz/cpu.h"
#include "kernels/collatz/tables.h"

/* Its delay is 1805, and its path peaks between 2^136 and 2^137. */
static u128 high_flier(void)
{
    u128 n = 0;

    assert_int_equal(u128_parse("274133054632352106267", &n), 0);
    return n;
}

static struct tally search(u128 start, uint64_t count, struct path_limits limits)
{
    CLEANUP(collatz_cpu_freep) struct collatz_cpu *cpu = collatz_cpu_new(3, limits);
    struct tally tally = {0};

    for (u128 next = start; next < start + count;)
        next += collatz_cpu_step(cpu, next, start + count, 1000, &tally);
    return tally;
}

TEST(a_path_is_unresolved_only_past_a_limit)
{
    assert_int_equal(path_delay(high_flier(), (struct path_limits){137, 1805}), 1805);
    assert_int_equal(path_delay(high_flier(), (struct path_limits){136, 1805}), PATH_UNRESOLVED);
    assert_int_equal(path_delay(high_flier(), (struct path_limits){137, 1804}), PATH_UNRESOLVED);
}

TEST(unresolved_paths_are_counted_in_merged_blocks_as_out_of_them)
{
    struct path_limits tight = {130, PATH_LIMITS.steps};
    u128 start = high_flier() - high_flier() % BLOCK_SIZE;
    struct tally whole = search(start, BLOCK_SIZE, tight);
    struct tally parts = search(start, 1000, tight);
    struct tally rest = search(start + 1000, BLOCK_SIZE - 1000, tight);

    tally_combine(&parts, &rest);
    assert_true(whole.unresolved > 0);
    assert_true(whole.first_unresolved <= high_flier());
    assert_int_equal(path_delay(whole.first_unresolved, tight), PATH_UNRESOLVED);
    assert_int_equal(whole.unresolved, parts.unresolved);
    assert_int_equal(whole.sum_delay, parts.sum_delay);
    assert_true(whole.first_unresolved == parts.first_unresolved);
    assert_true(whole.sum_delay < search(start, BLOCK_SIZE, PATH_LIMITS).sum_delay);
}

TEST(merges_cover_a_block_once)
{
    size_t count;
    CLEANUP(freep) struct merge *merges = tables_merges(&count);
    uint64_t covered = 0;

    for (size_t i = 0; i < count; i++) {
        struct merge jump = tables_jump(merges[i].first, BLOCK_BITS);

        assert_int_equal(merges[i].multiplier, jump.multiplier);
        assert_int_equal(merges[i].addend, jump.addend);
        assert_true(i == 0 || merges[i].first > merges[i - 1].first);
        covered += merges[i].weight;
    }
    assert_int_equal(covered, BLOCK_SIZE);
    assert_true(count < BLOCK_SIZE / 4);
}

TEST(only_whole_blocks_after_the_first_merge)
{
    uint64_t seed = 1;

    for (int round = 0; round < 10000; round++) {
        u128 next = unit_random(&seed, 3) * BLOCK_SIZE + unit_random(&seed, 3);
        u128 end = next + 1 + unit_random(&seed, 4 * BLOCK_SIZE);
        uint64_t limit = UINT64_C(1) << unit_random(&seed, 24);
        struct stretch stretch = tables_stretch(next, end, limit);
        bool can_merge = next > 0 && next % BLOCK_SIZE == 0 && MIN(end - next, limit) >= BLOCK_SIZE;

        assert_in_range(stretch.count, 1, MIN(end - next, limit));
        assert_int_equal(stretch.merge_bits, can_merge ? BLOCK_BITS : 0);
        assert_int_equal(stretch.count % (UINT64_C(1) << stretch.merge_bits), 0);
    }
}
