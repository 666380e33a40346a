/* What `selftest` and `bench` share: the rig, and which kernels go on which of its devices. */
#pragma once

#include "lib/child/dialogue.h"
#include "supervisor/cli/cli.h"
#include "supervisor/cli/heat_guard.h"
#include "supervisor/cli/remembered.h"

struct testbed_device {
    char label[24]; /* "GPU 0" or "CPU". */
    bool is_card;
    struct pci_address pci;
    /* Where the state folder has it, until the rig next starts. Not if it has another card there.
     */
    struct pci_address stored_pci;
    bool can_be_stored;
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
    struct remembered remembered;
    struct heat_guard guard;
    char **kernels;
    struct testbed_device *devices; /* Cards first. */
    size_t n_devices;

    struct dialogue *worker; /* NULL between two. */
    const struct testbed_device *device;
    bool sends_power; /* Whether the worker is sent its card's power readings. */
};

/* Returns an exit status, having reported any failure. `seconds` is the default for --seconds. */
int testbed_open(struct testbed *testbed, const struct invocation *invocation, double seconds);

/*
 * Starts `crunchbox-worker COMMAND KERNEL OPTION` on the device, as `worker`. `backend` may be
 * NULL. Heat ends its messages with an error.
 */
struct dialogue *testbed_start(struct testbed *testbed, const struct testbed_device *device,
                               const char *command, const char *kernel, const char *backend,
                               const char *option);

/* As dialogue_end(), for that worker. */
int testbed_end(struct testbed *testbed);

/* A new {"kernel", "gpu"}. */
json_t *testbed_new_entry(const struct testbed_device *device, const char *kernel);

void testbed_close(struct testbed *testbed);
