/* What `selftest` and `bench` share: the rig, and which kernels go on which of its devices. */
#pragma once

#include "cli/cli.h"
#include "hardware/monitor.h"
#include "loop/dialogue.h"

struct testbed_device {
    char label[24]; /* "GPU 0" or "CPU". */
    bool is_card;
    struct pci_address pci;
    enum gpu_vendor vendor;
    char *absence; /* Why it can take no work, or NULL. */
    char *rusticl;
};

/* Zero-initialise it. */
struct testbed {
    const struct invocation *invocation;
    const char *backend; /* NULL: not given. */
    double seconds;
    struct loop *loop;
    struct monitor *monitor;
    char **kernels;
    struct testbed_device *devices; /* Cards first. */
    size_t n_devices;

    /* While set, it is sent that card's power readings. */
    struct dialogue *worker;
    const struct testbed_device *metered;
};

/* Returns an exit status, having reported any failure. `seconds` is the default for --seconds. */
int testbed_open(struct testbed *testbed, const struct invocation *invocation, double seconds);

/* Starts `crunchbox-worker COMMAND KERNEL OPTION` on the device. `backend` may be NULL. */
struct dialogue *testbed_start(struct testbed *testbed, const struct testbed_device *device,
                               const char *command, const char *kernel, const char *backend,
                               const char *option);

/* A new {"kernel", "gpu"}. */
json_t *testbed_new_entry(const struct testbed_device *device, const char *kernel);

void testbed_close(struct testbed *testbed);
