/* Every key of a profile. One row drives its parsing, its default and docs/profile.md. */
#pragma once

#include "lib/ini/document.h"
#include "supervisor/profile/values.h"

enum key_flag {
    KEY_SECRET = 1 << 0,       /* Never show its value. */
    KEY_WEB_SAFE = 1 << 1,     /* No value of it can run a program, touch a file or open access. */
    KEY_CLEARABLE = 1 << 2,    /* "" takes away what a preset gave. */
    KEY_FILLED = 1 << 3,       /* Takes placeholders. */
    KEY_FOR_GPUS = 1 << 4,     /* Only in a job with `gpus`. */
    KEY_FOR_CORES = 1 << 5,    /* Only in a job without. */
    KEY_FOR_KERNELS = 1 << 6,  /* Only in a job with `kernel`. */
    KEY_FOR_COMMANDS = 1 << 7, /* Only in a job with `command` or `preset`. */
    KEY_FOR_BOINC = 1 << 8,    /* Only in a job with `boinc`. */
};

struct key {
    const char *section; /* Its type: "rig", "web", "network", "gpu" or "job". */
    const char *name;
    const struct value_type *type;
    size_t offset;       /* In struct job, in struct gpu_rules, or else in struct profile. */
    const char *initial; /* The default, as a profile would write it. NULL: the member is zero. */
    unsigned flags;
    const char *help;
};

/* Ends with a zeroed row. */
extern const struct key profile_keys[];

#define KEYS_FOREACH(key, section_type)                                       \
    for (const struct key *key = profile_keys; key->name; key++) /* NOLINT */ \
        if (strcmp((key)->section, section_type) == 0)

/* NULL if there is none. A kernel's parameters are not in the table. */
const struct key *key_find(const char *section_type, const char *name);

/* Allocates an entry's value, without its comment, and unquoted unless `key` takes words. */
char *key_value(const struct key *key, const struct entry *entry);

/* Each takes the structure that the offsets of that type of section lie in. */
void keys_set_defaults(const char *section_type, void *target);
void keys_release(const char *section_type, void *target);

/* Stores an entry's value, or says in `problems` what is wrong with it. */
void key_apply(const struct key *key, const struct entry *entry, const char *folder, void *target,
               struct problems *problems);
