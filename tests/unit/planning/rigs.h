/* Made-up rigs. */
#pragma once

#include "supervisor/hardware/rig.h"

struct shape {
    unsigned n_cores;
    unsigned n_threads; /* 0 means 1, here and for nodes and caches. */
    unsigned n_nodes;
    unsigned n_caches;    /* In each node. */
    unsigned n_efficient; /* The last so many cores. They have one thread each. */
    bool threads_apart;   /* Siblings are numbered after all first threads, not next to them. */
    unsigned n_gpus;      /* At 0000:01:00.0 and on, dealt round the nodes. */
};

struct rig *make_rig(struct shape shape);
#define RIG(...) make_rig((struct shape){__VA_ARGS__})
