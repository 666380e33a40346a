/*
 * The baseline for Collatz: a 16-step jump table and a tail table of 2^20 delays, one number after
 * another, in 128 bits. It shares no code with the kernel.
 *
 * Usage: collatz-textbook START COUNT. Prints the sum of the delays and the CPU seconds that the
 * search took, without its tables.
 */
#include <inttypes.h>
#include <stdio.h>
#include <time.h>

#include "lib/base/u128.h"

#define JUMP_BITS 16
#define JUMP_SIZE (1U << JUMP_BITS)
#define TAIL_SIZE (1U << 20)

static struct {
    uint32_t multiplier;
    uint32_t addend;
} jumps[JUMP_SIZE];
static uint8_t jump_steps[JUMP_SIZE];
static uint16_t tail[TAIL_SIZE];

static void build_jumps(void)
{
    for (uint32_t residue = 0; residue < JUMP_SIZE; residue++) {
        uint32_t multiplier = 1;
        uint64_t x = residue;

        for (int step = 0; step < JUMP_BITS; step++) {
            jump_steps[residue] += x & 1 ? 2 : 1;
            multiplier *= x & 1 ? 3 : 1;
            x = x & 1 ? (3 * x + 1) / 2 : x / 2;
        }
        jumps[residue].multiplier = multiplier;
        jumps[residue].addend = (uint32_t)x;
    }
}

static void build_tail(void)
{
    for (uint64_t n = 2; n < TAIL_SIZE; n++) {
        unsigned steps = 0;
        uint64_t x = n;

        for (; x >= n; steps++)
            x = x & 1 ? 3 * x + 1 : x / 2;
        tail[n] = (uint16_t)(steps + tail[x]);
    }
}

static unsigned delay(u128 x)
{
    unsigned steps = 0;

    while (x >= TAIL_SIZE) {
        uint32_t residue = (uint32_t)x % JUMP_SIZE;

        steps += jump_steps[residue];
        x = (x >> JUMP_BITS) * jumps[residue].multiplier + jumps[residue].addend;
    }
    return steps + tail[x];
}

int main(int argc, char **argv)
{
    uint64_t sum = 0;
    u128 start;
    u128 count;

    if (argc != 3 || u128_parse(argv[1], &start) < 0 || u128_parse(argv[2], &count) < 0) {
        fputs("Usage: collatz-textbook START COUNT\n", stderr);
        return 2;
    }
    build_jumps();
    build_tail();

    clock_t began = clock();
    for (u128 n = start; n < start + count; n++)
        sum += delay(n);
    printf("%" PRIu64 " %f\n", sum, (double)(clock() - began) / CLOCKS_PER_SEC);
    return 0;
}
