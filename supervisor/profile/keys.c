/* Every key of a profile. `make profile-page` carries a change here into docs/profile.md. */
#include "profile/keys.h"

#include "profile/profile.h"

#define RIG(name, type, member) "rig", name, &value_##type, offsetof(struct profile, member)
#define WEB(name, type, member) "web", name, &value_##type, offsetof(struct profile, member)
#define NET(name, type, member) \
    "network", name, &value_##type, offsetof(struct profile, network.member)
#define GPU(name, type, member) "gpu", name, &value_##type, offsetof(struct gpu_rules, member)
#define JOB(name, type, member) "job", name, &value_##type, offsetof(struct job, member)

/* To lift the mark, give the key a member and write its row like the others. */
#define PENDING(section, name, flags)                             \
    {                                                             \
        section, name, NULL, 0, NULL, KEY_PENDING | (flags), NULL \
    }

/* clang-format off */
const struct key profile_keys[] = {
    {RIG("name", text, name), NULL, 0,
     "What the status page calls the rig. Without it, the host's name"},
    {RIG("max_cores", max_cores, max_cores), "all", KEY_WEB_SAFE,
     "How many physical cores anything may run on, feeders included"},
    {RIG("overcommit", flag, overcommit), "no", KEY_WEB_SAFE,
     "Slots that do not fit `max_cores` share those cores, and do not wait"},
    {RIG("cpu_max_temp", temperature, cpu_max_temp_c), NULL, KEY_WEB_SAFE,
     "Work on cores pauses at this temperature"},
    {RIG("reboot_when_stuck", flag, reboot_when_stuck), "no", 0,
     "Reboot when a task outlives SIGKILL"},
    {RIG("alert", command, alert), NULL, 0,
     "Runs when something serious happens"},
    PENDING("rig", "kernels", 0),

    {GPU("enabled", flag, enabled), "yes", KEY_WEB_SAFE,
     "Whether the card takes work"},
    {GPU("shared", flag, shared), "no", KEY_WEB_SAFE,
     "Whether several jobs may use the card"},
    {GPU("max_temp", temperature, max_temp_c), "90", KEY_WEB_SAFE,
     "The card's tasks pause at this temperature"},
    {GPU("resume_temp", temperature, resume_temp_c), NULL, KEY_WEB_SAFE,
     "They go on at this one. Without it, 10 below `max_temp`"},
    {GPU("power_limit", power, power_limit_w), NULL, 0,
     "Held while crunchbox runs, and restored afterwards"},
    {GPU("mps", flag, mps), "no", 0,
     "The card's tasks run side by side under [NVIDIA's MPS](sharing.md#several-tasks-on-one-card)"},

    {WEB("listen", listen, listen), "127.0.0.1:8080", 0,
     "Where the status page is served. Port 0 takes any that is free"},
    {WEB("password", password, web_password), NULL, KEY_SECRET,
     "Turns on the page's [controls](status-page.md#controls)"},
    {WEB("private", flag, web_private), "no", 0,
     "Reading the page needs the password too"},
    {WEB("hosts", hosts, web_hosts), NULL, 0,
     "Public host names that the page answers to. Addresses and local names always work"},

    {NET("address", address, address), NULL, 0,
     "The address of a rig that runs [the image](image.md). Without it, DHCP"},
    {NET("gateway", gateway, gateway), NULL, 0,
     "The router, beside a fixed `address`"},
    {NET("dns", servers, dns), NULL, 0,
     "Name servers. Without it, those from DHCP, or else the `gateway`"},
    {NET("wifi_name", wifi_name, wifi_name), NULL, 0,
     "The Wi-Fi network to join"},
    {NET("wifi_password", wifi_password, wifi_password), NULL, KEY_SECRET,
     "Its WPA2 or WPA3 password. Without it, the network is an open one"},
    {NET("ssh_key", ssh_key, ssh_key), NULL, KEY_SECRET,
     "Lets that key log in as root. Without it, there is no login"},

    {JOB("kernel", kernel, kernel), NULL, 0,
     "Runs a built-in [kernel](kernels.md). Its parameters are further keys, or `param.NAME`"},
    {JOB("command", command, command), NULL, KEY_FILLED | KEY_FOR_COMMANDS,
     "Runs a program, without a shell"},
    {JOB("preset", preset, preset), NULL, KEY_FOR_COMMANDS,
     "Supplies the command and watchdog keys of a [known program](recipes.md)"},
    {JOB("program", path, program), NULL, KEY_FILLED | KEY_FOR_COMMANDS,
     "Where the preset's program is, if it is not on the PATH under its usual name"},
    PENDING("job", "boinc", 0),
    PENDING("job", "account_key", KEY_SECRET),
    {JOB("args", words, args), NULL, KEY_FILLED | KEY_CLEARABLE,
     "Added to the command, or given to the kernel"},
    {JOB("backend", backend, backend), "auto", KEY_FOR_KERNELS,
     "What the kernel runs on"},
    {JOB("directory", path, directory), NULL, KEY_FILLED,
     "Where the task runs, from the state folder. Without it, each slot has its own there"},
    {JOB("environment", environment, environment), NULL, KEY_FILLED | KEY_SECRET,
     "Variables for the task"},
    {JOB("companion", command, companion), NULL, KEY_FILLED | KEY_SECRET,
     "Kept running in each slot's directory, with no cores or stall watchdog of its own"},
    {JOB("locks", locks, locks), NULL, KEY_CLEARABLE,
     "Removed from the directory before a start, unless a live companion could hold them"},
    {JOB("enabled", flag, enabled), "yes", KEY_WEB_SAFE,
     "Whether the job runs"},
    {JOB("fallback", text, fallback_name), NULL, KEY_WEB_SAFE,
     "The job that borrows a slot while this one is out of work or quarantined"},
    {JOB("standby", flag, standby), "no", KEY_WEB_SAFE,
     "The job runs only in borrowed slots"},

    {JOB("gpus", gpus, placement.gpus), NULL, KEY_WEB_SAFE,
     "The job's cards. `rest` are those that no other job has"},
    {JOB("optional", flag, placement.optional), "no", KEY_FOR_GPUS | KEY_WEB_SAFE,
     "When `all` or `rest` comes to no card, the job has no slot, and not one that waits"},
    {JOB("tasks_per_gpu", count, placement.tasks_per_gpu), "1",
     KEY_FOR_GPUS | KEY_WEB_SAFE | KEY_AUTO_PENDING,
     "Slots on each card"},
    {JOB("cores_per_task", share, placement.cores_per_task), "auto", KEY_FOR_GPUS | KEY_WEB_SAFE,
     "The feeder of each slot on a card: see [Placement](placement.md)"},
    {JOB("max_tasks", count, placement.max_tasks), NULL, KEY_FOR_GPUS | KEY_WEB_SAFE,
     "The most slots on all its cards together"},
    PENDING("job", "split", 0),

    {JOB("cores", cores, placement.cores), "rest", KEY_FOR_CORES | KEY_WEB_SAFE,
     "Physical cores, for a job without `gpus`"},
    {JOB("cpus", cpus, placement.cpus), NULL, KEY_WEB_SAFE,
     "Exactly these, in place of `cores` or `cores_per_task`"},
    {JOB("tasks", count, placement.tasks), "1", KEY_FOR_CORES | KEY_WEB_SAFE,
     "Slots that divide the job's cores"},
    {JOB("memory_max", memory, memory_max_bytes), NULL, KEY_WEB_SAFE,
     "For each task. K, M, G and T are powers of 1024"},

    {JOB("progress", progress, watch.progress), NULL, KEY_FOR_COMMANDS | KEY_CLEARABLE,
     "Its first group is the value that must change: see [Watchdogs](watchdogs.md)"},
    {JOB("progress_file", path, watch.progress_file), NULL,
     KEY_FOR_COMMANDS | KEY_FILLED | KEY_CLEARABLE,
     "A log that `progress` is sought in. Without a pattern, its modification time counts"},
    {JOB("min_rate", rate, watch.min_rate), NULL, KEY_WEB_SAFE,
     "Progress slower than this, each second, is a stall"},
    {JOB("stall_timeout", duration, watch.stall_timeout_usec), "10min", KEY_WEB_SAFE,
     "How long a task may show no progress"},
    {JOB("start_timeout", duration, watch.start_timeout_usec), "10min", KEY_WEB_SAFE,
     "How long it may take to show its first"},
    {JOB("stop_signal", signal, watch.stop_signal), "TERM", 0,
     "Sent once, to the main process"},
    {JOB("stop_timeout", delay, watch.stop_timeout_usec), "60s", KEY_WEB_SAFE,
     "How long after that the whole task is killed"},
    {JOB("restart", restart, watch.restart), "always", KEY_WEB_SAFE,
     "Whether a task that exits starts again"},
    {JOB("min_runtime", delay, watch.min_runtime_usec), "10s", KEY_WEB_SAFE,
     "Under `restart = always` a sooner exit is a failure, whatever its status"},
    {JOB("max_failures", count, watch.max_failures), "5", KEY_WEB_SAFE,
     "So many in a row quarantine the slot"},
    {JOB("idle", idle, watch.idle), NULL, KEY_FOR_COMMANDS | KEY_CLEARABLE,
     "A line that means out of work, which is no failure"},
    {JOB("idle_retry", duration, watch.idle_retry_usec), "5min", KEY_WEB_SAFE,
     "How soon a task that was out of work is tried again"},
    {0},
};
/* clang-format on */
