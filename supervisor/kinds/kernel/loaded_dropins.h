/*
 * The drop-ins as one loading of a profile found them. Each is looked at once, so a text that is
 * parsed again with the same set names the same code, whatever has become of the files.
 */
#pragma once

#include "kernels/api/manifest.h"

struct loaded_dropin {
    char *folder; /* Of all kernels. */
    char *name;
    uint64_t stamp; /* As dropin_stamp() gave it. */
    struct manifest_file manifest;
};

/* Zero-initialise it. */
struct loaded_dropins {
    struct loaded_dropin *items;
    size_t count;
};

/* Borrowed until the next call. */
const struct loaded_dropin *loaded_dropins_find(struct loaded_dropins *dropins, const char *folder,
                                                const char *name);

/* Leaves it empty, and so to be read afresh. */
void loaded_dropins_clear(struct loaded_dropins *dropins);
