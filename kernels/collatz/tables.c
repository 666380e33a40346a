/* Building the tables, quickly enough to do it at every start. */
#include "kernels/collatz/tables.h"

#include <assert.h>
#include <stdbool.h>

#include "lib/base/alloc.h"

/* Gives a merge of k steps one more, for the residues whose bit k is `bit`. */
static struct merge extend(struct merge merge, unsigned k, unsigned bit)
{
    uint64_t value = (uint64_t)bit * merge.multiplier + merge.addend;
    uint32_t odd = value & 1;
    uint32_t factor = 1 + 2 * odd;

    merge.multiplier *= factor;
    merge.addend = (uint32_t)((value * factor + odd) / 2);
    merge.first |= bit << k;
    merge.steps += 1 + odd;
    return merge;
}

struct merge tables_jump(uint32_t residue, unsigned bits)
{
    struct merge merge = MERGE_NONE;

    for (unsigned k = 0; k < bits; k++)
        merge = extend(merge, k, residue >> k & 1);
    return merge;
}

/* A list of merges that finds equal ones by hashing. */
struct merge_set {
    struct merge *merges;
    size_t count;
    uint32_t *slots; /* An index plus one, or 0. */
    unsigned slot_bits;
};

static void insert(struct merge_set *set, struct merge merge)
{
    uint32_t mask = (UINT32_C(1) << set->slot_bits) - 1;
    uint32_t slot = (merge.multiplier + merge.addend) * 0x9e3779b1U >> (32 - set->slot_bits);

    for (; set->slots[slot]; slot = (slot + 1) & mask) {
        struct merge *known = &set->merges[set->slots[slot] - 1];

        if (known->multiplier == merge.multiplier && known->addend == merge.addend) {
            assert(known->weight + merge.weight <= UINT16_MAX);
            known->weight += merge.weight;
            return;
        }
    }
    set->merges[set->count++] = merge;
    set->slots[slot] = (uint32_t)set->count;
}

struct merge *tables_merges(size_t *ret_count)
{
    struct merge *merges = NEW(struct merge);
    size_t count = 1;

    merges[0] = MERGE_NONE;
    for (unsigned k = 0; k < BLOCK_BITS; k++) {
        /* There are 2^(k+1) residues, so the slots cannot run out. */
        struct merge_set longer = {
            .merges = xcalloc(2 * count, sizeof(struct merge)),
            .slots = xcalloc((size_t)2 << k, sizeof(uint32_t)),
            .slot_bits = k + 1,
        };

        for (unsigned bit = 0; bit < 2; bit++)
            for (size_t i = 0; i < count; i++)
                insert(&longer, extend(merges[i], k, bit));
        free(longer.slots);
        free(merges);
        merges = longer.merges;
        count = longer.count;
    }
    *ret_count = count;
    return merges;
}

uint16_t *tables_tail(unsigned bits)
{
    uint16_t *delays = xcalloc((size_t)1 << bits, sizeof(*delays));

    for (uint64_t n = 2; n < UINT64_C(1) << bits; n++) {
        unsigned steps = 0;
        uint64_t x = n;

        while (x >= n) {
            steps += x & 1 ? 2 : 1;
            x = x & 1 ? (3 * x + 1) / 2 : x / 2;
        }
        delays[n] = (uint16_t)(steps + delays[x]);
    }
    return delays;
}

struct stretch tables_stretch(u128 next, u128 end, uint64_t limit)
{
    uint64_t count = (uint64_t)MIN(end - next, limit);
    uint64_t offset = (uint64_t)next % BLOCK_SIZE;
    bool merges = offset == 0 && next >= BLOCK_SIZE && count >= BLOCK_SIZE;

    if (merges)
        return (struct stretch){next, count - count % BLOCK_SIZE, BLOCK_BITS};
    return (struct stretch){next, MIN(count, BLOCK_SIZE - offset), 0};
}
