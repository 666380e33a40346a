/* Made-up rigs. */
#include "tests/unit/planning/rigs.h"

#include "lib/base/alloc.h"

static void add_cores(struct rig *rig, struct shape shape)
{
    unsigned n_threads = shape.n_threads ?: 1;
    unsigned next = 0;

    rig->n_cores = shape.n_cores;
    rig->cores = xcalloc(shape.n_cores, sizeof(struct core));
    for (unsigned i = 0; i < shape.n_cores; i++) {
        struct core *core = &rig->cores[i];
        bool is_efficient = i >= shape.n_cores - shape.n_efficient;

        core->node = (int)(i * (shape.n_nodes ?: 1) / shape.n_cores);
        core->l3 = (int)(i * (shape.n_nodes ?: 1) * (shape.n_caches ?: 1) / shape.n_cores);
        core->kind = is_efficient ? CORE_EFFICIENCY : CORE_PERFORMANCE;
        for (unsigned thread = 0; thread < (is_efficient ? 1 : n_threads); thread++)
            cpuset_add(&core->cpus, shape.threads_apart ? thread * shape.n_cores + i : next++);
    }
}

struct rig *make_rig(struct shape shape)
{
    struct rig *rig = NEW(struct rig);

    add_cores(rig, shape);
    rig->n_gpus = shape.n_gpus;
    rig->gpus = xcalloc(shape.n_gpus, sizeof(struct gpu));
    for (unsigned i = 0; i < shape.n_gpus; i++)
        rig->gpus[i] = (struct gpu){.pci = {.bus = i + 1},
                                    .index = i,
                                    .uuid = xasprintf("GPU-%08x-abcd", i),
                                    .name = xstrdup("Card"),
                                    .node = (int)(i % (shape.n_nodes ?: 1))};
    return rig;
}
