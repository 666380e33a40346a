/* The status document. */
#include "supervisor/daemon/status.h"

#include <math.h>
#include <sys/stat.h>

#include "lib/base/alloc.h"
#include "supervisor/health/idleness.h"
#include "supervisor/health/job_notices.h"
#include "supervisor/health/slot_status.h"
#include "supervisor/health/system_notices.h"
#include "supervisor/store/losses.h"

#define STATUS_VERSION 1

static void add_notice(json_t *notices, const char *text)
{
    if (text)
        json_array_append_new(notices, json_text(text));
}

static bool tasks_can_read_profile(const struct supervisor *supervisor)
{
    const struct user *user = supervisor->task_user;
    struct stat file;

    /* A named user may have other work on this machine, which crunchbox hides nothing from. */
    if (user && user->is_default &&
        isolation_hides_files(confinement_isolation(supervisor->host.context.confinement)))
        return false;
    if (!user || stat(supervisor->config.path, &file) < 0)
        return false;
    return file.st_uid == user->uid || (file.st_mode & S_IROTH) ||
           (file.st_gid == user->gid && (file.st_mode & S_IRGRP));
}

static json_t *notices_of(const struct supervisor *supervisor)
{
    json_t *notices = json_array();

    if (supervisor->reboot.is_needed)
        add_notice(notices, "reboot needed: a task has outlived SIGKILL");
    system_notices_add(notices);
    job_notices_add(&supervisor->slots, notices);
    disk_add_notices(&supervisor->disk, notices);
    add_notice(notices, web_failure(supervisor->web));
    monitor_add_notices(supervisor->cards.monitor, notices);
    if (tasks_can_read_profile(supervisor)) {
        CLEANUP(freep)
        char *text =
            xasprintf("tasks can read the profile and any secret in it; run \"chmod 600 %s\"",
                      supervisor->config.path);

        add_notice(notices, text);
    }
    return notices;
}

static json_t *rig_of(const struct supervisor *supervisor, uint64_t now_usec)
{
    const struct monitor *monitor = supervisor->cards.monitor;
    double temp_c = monitor_cpu_temp_c(monitor);

    return json_pack("{s:o, s:b, s:I, s:o, s:b, s:o}", "name", json_text(supervisor->name),
                     "simulated", monitor_rig(monitor)->simulated, "uptime_s",
                     (json_int_t)((now_usec - supervisor->started_usec) / USEC_PER_SEC),
                     "cpu_temp_c", json_reading(heat_is_plausible(temp_c) ? temp_c : NAN),
                     "stopping", supervisor->is_stopping, "url",
                     json_text(web_url(supervisor->web)));
}

static json_t *cores_of(const struct rig *rig)
{
    json_t *cores = json_array();

    for (size_t i = 0; i < rig->n_cores; i++) {
        const struct core *core = &rig->cores[i];
        const char *kind = core->kind == CORE_EFFICIENCY ? "efficiency" : "performance";

        json_array_append_new(cores, json_pack("{s:o, s:i, s:s}", "cpus", json_cpus(&core->cpus),
                                               "node", core->node, "kind", kind));
    }
    return cores;
}

static json_t *slots_of(const struct slots *slots,
                        json_t *(*describe)(const struct slot *, uint64_t), uint64_t now_usec)
{
    json_t *list = json_array();

    for (size_t i = 0; i < slots->count; i++)
        json_array_append_new(list, describe(slots->items[i], now_usec));
    return list;
}

static bool all_is_well(const struct supervisor *supervisor, uint64_t now_usec)
{
    const struct cards *cards = &supervisor->cards;

    for (size_t i = 0; i < supervisor->slots.count; i++)
        if (!slot_status_is_healthy(supervisor->slots.items[i], now_usec))
            return false;
    for (size_t i = 0; i < cards->count; i++) {
        enum card_state state = card_state(&cards->items[i]);

        if (state != CARD_DISABLED && (state != CARD_OK || cards->items[i].heat.is_faulty))
            return false;
    }
    return supervisor->slots.count > 0 && supervisor->config.state == CONFIG_OK &&
           monitor_settled(cards->monitor);
}

json_t *status_build(const struct supervisor *supervisor)
{
    uint64_t now_usec = clock_now_usec();
    json_t *notices = notices_of(supervisor);
    json_t *status = json_pack("{s:i}", "version", STATUS_VERSION);

    json_object_set_new(status, "rig", rig_of(supervisor, now_usec));
    json_object_set_new(status, "notices", notices);
    json_object_set_new(status, "losses", json_integer(losses_count(supervisor->settings)));
    json_object_set_new(status, "confinement",
                        confinement_to_json(supervisor->host.context.confinement));
    json_object_set_new(status, "profile", config_to_json(&supervisor->config));
    json_object_set_new(status, "cores", cores_of(monitor_rig(supervisor->cards.monitor)));
    json_object_set_new(status, "gpus", cards_to_json(&supervisor->cards));
    json_object_set_new(status, "slots",
                        slots_of(&supervisor->slots, slot_status_to_json, now_usec));
    services_describe(supervisor->host.context.services, status, now_usec);

    bool has_idle_card = idleness_describe(&supervisor->cards, &supervisor->slots,
                                           json_object_get(status, "gpus"), now_usec);
    bool is_healthy =
        !has_idle_card && json_array_size(notices) == 0 && all_is_well(supervisor, now_usec);
    json_object_set_new(status, "healthy", json_boolean(is_healthy));
    return status;
}

json_t *status_build_readings(const struct supervisor *supervisor)
{
    uint64_t now_usec = clock_now_usec();

    return json_pack("{s:o, s:o, s:o}", "rig", rig_of(supervisor, now_usec), "gpus",
                     cards_to_json(&supervisor->cards), "slots",
                     slots_of(&supervisor->slots, slot_status_to_readings, now_usec));
}
