/* The commands of `crunchbox kernel`. */
#pragma once

#include "kernels/dropin/dropin.h"
#include "kernels/runtime/worker/invocation.h"

struct tool_request {
    const char *folder;  /* Of drop-ins. */
    const char *name;    /* KERNEL, or for `new` also KERNEL/STAGE/VARIANT. */
    bool with_host;      /* For `new`. */
    const char *output;  /* For `pack`, or NULL. */
    char **test_options; /* For both of `pack`'s runs. */
    char **bench_options;
};

int tool_new(const struct tool_request *request, char **error);
int tool_build(const struct tool_request *request, char **error);
int tool_pack(const struct tool_request *request, char **error);

/* Writes a file that every user may read, and makes its folders. */
int tool_write(const char *folder, const char *path, const void *bytes, size_t size, char **error);
