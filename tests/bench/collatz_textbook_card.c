/*
 * Runs collatz_textbook.cl, which works in 128 bits.
 *
 * Usage: collatz-textbook-card SOURCE BACKEND PCI START COUNT. Prints the sum of the delays and the
 * seconds that the one launch took.
 */
#include <inttypes.h>
#include <stdio.h>

#include "kernels/collatz/tables.h"
#include "kernels/runtime/device.h"
#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/file.h"
#include "lib/base/log.h"

#define JUMP_BITS 16
#define TAIL_BITS 20
#define GROUP_SIZE 256
#define GROUPS_PER_UNIT 24

struct baseline {
    struct device *device;
    unsigned groups;
    struct device_buffer *jumps;
    struct device_buffer *tail;
    struct device_buffer *sums;
};

static int prepare(struct baseline *baseline, const char *source, char **error)
{
    static uint32_t jumps[1 << JUMP_BITS][2];
    CLEANUP(freep) uint16_t *tail = tables_tail(TAIL_BITS);
    struct device *device = baseline->device;

    for (uint32_t residue = 0; residue < ARRAY_SIZE(jumps); residue++) {
        struct merge jump = tables_jump(residue, JUMP_BITS);

        jumps[residue][0] = jump.multiplier;
        jumps[residue][1] = jump.addend << 6 | jump.steps;
    }
    baseline->groups = GROUPS_PER_UNIT * MAX(device_identity(device)->compute_units, 1);

    int r = device_build(device, source, error);
    r = r ?: device_buffer_new(device, jumps, sizeof(jumps), &baseline->jumps, error);
    r = r ?: device_buffer_new(device, tail, sizeof(*tail) << TAIL_BITS, &baseline->tail, error);
    return r
               ?: device_buffer_new(device, NULL, sizeof(uint64_t) * GROUP_SIZE * baseline->groups,
                                    &baseline->sums, error);
}

static int launch(const struct baseline *baseline, u128 start, uint64_t count, char **error)
{
    const struct device_argument arguments[] = {
        {.number = (uint64_t)start}, {.number = (uint64_t)(start >> 64)},
        {.number = count},           {.buffer = baseline->jumps},
        {.buffer = baseline->tail},  {.buffer = baseline->sums},
    };
    struct device_launch all = {"textbook", baseline->groups, GROUP_SIZE, arguments,
                                ARRAY_SIZE(arguments)};

    return device_launch(baseline->device, &all, error) ?: device_wait(baseline->device, 0, error);
}

static int measure(const struct baseline *baseline, u128 start, uint64_t count, char **error)
{
    size_t n_sums = (size_t)GROUP_SIZE * baseline->groups;
    CLEANUP(freep) uint64_t *sums = xcalloc(n_sums, sizeof(*sums));
    uint64_t sum = 0;

    /* The first launch may compile, and wakes the card. */
    int r = launch(baseline, start, count / 8, error);
    uint64_t began_usec = clock_now_usec();
    r = r ?: launch(baseline, start, count, error);
    uint64_t taken_usec = clock_now_usec() - began_usec;
    r = r ?: device_read(baseline->device, baseline->sums, sums, n_sums * sizeof(*sums), error);
    if (r < 0)
        return r;
    for (size_t i = 0; i < n_sums; i++)
        sum += sums[i];
    printf("%" PRIu64 " %f\n", sum, usec_to_seconds(taken_usec));
    return 0;
}

int main(int argc, char **argv)
{
    CLEANUP(device_freep) struct device *device = NULL;
    CLEANUP(freep) char *source = NULL;
    CLEANUP(freep) char *error = NULL;
    struct device_choice choice = {.rule = CHOOSE_CARD};
    enum backend backend;
    u128 start;
    u128 count;

    if (argc != 6 || file_read(argv[1], 1 << 20, &source, NULL) < 0 ||
        backend_parse(argv[2], &backend) < 0 || pci_parse(argv[3], &choice.pci, NULL) < 0 ||
        u128_parse(argv[4], &start) < 0 || u128_parse(argv[5], &count) < 0) {
        fputs("Usage: collatz-textbook-card SOURCE BACKEND PCI START COUNT\n", stderr);
        return 2;
    }

    int r = device_open(backend, &choice, &device, &error);
    struct baseline baseline = {.device = device};
    r = r ?: prepare(&baseline, source, &error);
    r = r ?: measure(&baseline, start, (uint64_t)count, &error);
    if (r < 0)
        log_error("%s", error);
    return r < 0;
}
