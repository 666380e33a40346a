/* How each job's last task in each slot ended, where a later supervisor must know. */
#pragma once

#include <stdint.h>

#include "supervisor/store/settings.h"

enum run_state {
    RUN_NONE,
    RUN_UNFINISHED, /* A drain is to let it go on to its end. */
    RUN_DONE,
    RUN_FAILED, /* For good: under "restart = never". */
};

struct run_key {
    const char *name;
    uint64_t identity; /* What is known of another job under that name does not count. */
};

/* Zero-initialise it but for `settings`. */
struct runs {
    struct settings *settings;
    json_t *draft; /* With changes that runs_save() has yet to store, or NULL. */
};

enum run_state runs_find(const struct runs *runs, struct run_key key);
void runs_note(struct runs *runs, struct run_key key, enum run_state state);

/* Call after each batch of notes. */
void runs_save(struct runs *runs);
