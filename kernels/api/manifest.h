/*
 * A drop-in kernel's kernel.ini, as docs/writing-a-kernel.md describes it. It is the only file of a
 * drop-in that the supervisor opens.
 */
#pragma once

#include <stdint.h>

#include "kernels/api/catalog.h"
#include "lib/base/macros.h"

#define MANIFEST_FILE "kernel.ini"
#define MANIFEST_SIZE_MAX ((size_t)64 * 1024)
#define MANIFEST_NAME_MAX 32
#define MANIFEST_RESULTS_MAX 32

enum parameter_type {
    PARAMETER_INTEGER,
    PARAMETER_REAL,
    PARAMETER_CHOICE,
};

struct manifest_parameter {
    char *name;
    enum parameter_type type;
    char *initial;   /* As manifest_read_parameter() gives it. */
    long double min; /* Wide enough for any integer. */
    long double max;
    char **values; /* Of a choice. */
};

enum combination {
    COMBINE_SUM,
    COMBINE_MAX,
    COMBINE_MIN,
};

/* By their values, and ending with NULL. */
extern const char *const combination_names[];

struct manifest_result {
    char *name;
    enum combination combination;
};

struct manifest_tunable {
    char *name;
    char **values;
};

struct manifest {
    struct kernel_info info;
    unsigned n_holders;
    char *name;
    char *folder; /* The kernel's own. */

    /* "FILE:LINE: what is wrong; what to do", or NULL. With one, no later member is of use. */
    char *problem;

    char *rate_unit;
    bool has_host;
    bool runs_on_cpu;
    uint64_t start;
    uint64_t end;
    uint64_t first_unit;
    uint64_t step_timeout_usec;

    struct manifest_parameter *parameters;
    size_t n_parameters;
    struct manifest_result *results;
    size_t n_results;
    struct manifest_tunable *tunables;
    size_t n_tunables;
    char **stages;
};

/* What came of reading a kernel's manifest. Its owner frees `bytes`. */
struct manifest_file {
    int status; /* Zero or a negative errno. */
    char *bytes;
    size_t size;
};

struct manifest_file manifest_read_file(const char *kernels_folder, const char *name);

/* Never NULL: a kernel that is missing or faulty has a `problem`. Pure. */
struct manifest *manifest_from_file(const char *kernels_folder, const char *name,
                                    const struct manifest_file *file);

/* Likewise, from the bytes of the file in `folder`. */
struct manifest *manifest_parse(const char *folder, const char *name, const char *bytes,
                                size_t size);

/* Each holder frees it once. Accepts NULL. */
struct manifest *manifest_hold(struct manifest *manifest);
void manifest_free(struct manifest *manifest);
DEFINE_CLEANUP(struct manifest *, manifest_free)

/* Whether it can name a kernel or a part of one: it is safe as a file's name and in C. */
bool manifest_is_name(const char *text);
#define MANIFEST_NAME_RULE "start with a letter, and use at most 32 of a-z 0-9 _"

/* The rest is in manifest_values.c, and fails with -EINVAL and "what is wrong; what to do". */

/* start, count and unit_size, which every drop-in takes. Ends with NULL. */
extern const char *const manifest_range_names[];

int manifest_read_integer(const char *name, const char *text, uint64_t *ret, char **error);
int manifest_read_number(enum parameter_type type, const char *name, const char *text,
                         long double *ret, char **error);

/* Allocates the value in its one form: "8" for "2^3". */
int manifest_read_parameter(const struct manifest_parameter *parameter, const char *text,
                            char **ret, char **error);

/* As the members of struct kernel_info. */
int manifest_check_parameter(const struct manifest *manifest, const char *name, const char *value,
                             char **error);
int manifest_check_args(char *const *args, char **error);
int manifest_range(const struct manifest *manifest, char *const *parameters,
                   struct kernel_range *ret, char **error);
