/*
 * The host code of kernels that have none. A survey calls the device source's visit() for each
 * number of a unit, and combines what it gives, exactly and in any order.
 */
#pragma once

#include "kernels/api/manifest.h"
#include "kernels/runtime/kernel.h"

extern const struct kernel_tunable survey_group_size;

/* Its `open` is NULL: survey_open() takes its place. */
extern const struct crunchbox_kernel survey_kernel;

int survey_open(const struct manifest *manifest, struct device *device,
                const struct crunchbox_values *settings, void **ret_engine, char **error);

/* What goes before the kernel's own device source, and after it. */
void survey_append_types(char **source, const struct manifest *manifest);
void survey_append_code(char **source);

/* As in survey.cl. For a sum, `at` holds its upper 64 bits, so that no unit can fill it. */
struct survey_tally {
    uint64_t value;
    uint64_t at;
};

struct survey_tally survey_combine(enum combination combination, struct survey_tally a,
                                   struct survey_tally b);

/* The rest is in portions.c. As the members of struct kernel. */
int survey_cut(const json_t *unit, unsigned from, unsigned to, json_t **ret, char **error);
int survey_merge(const json_t *unit, const json_t *results, json_t **ret, char **error);
int survey_compare(const json_t *answer, const json_t *result, char **error);

/* Adds to a portion's result how its members combine, and the digest of the code that gave it. */
void survey_mark_portion(json_t *result, const struct manifest *manifest, const char *digest);

/* Sets NAME, and for a maximum or a minimum NAME_at. */
void survey_set_result(json_t *result, const char *name, enum combination combination,
                       struct survey_tally tally);
