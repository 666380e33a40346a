/* Putting the supervisor together, wiring its events, and taking it apart. */
#include <errno.h>

#include "lib/base/log.h"
#include "lib/base/text.h"
#include "supervisor/daemon/card_moves.h"
#include "supervisor/daemon/history_sampler.h"
#include "supervisor/daemon/left_work.h"
#include "supervisor/daemon/mps.h"
#include "supervisor/daemon/supervisor.h"
#include "supervisor/daemon/web_access/given.h"
#include "supervisor/daemon/web_access/web_access.h"
#include "supervisor/kinds/boinc/hosted_client.h"
#include "supervisor/kinds/kernel/tuning.h"

static void on_tenant_changed(void *userdata)
{
    struct supervisor *supervisor = userdata;

    sd_event_source_set_enabled(supervisor->steer_soon, SD_EVENT_ONESHOT);
}

static int on_steer_soon(sd_event_source *source, void *userdata)
{
    supervisor_steer(userdata);
    return 0;
}

static void on_tenant_event(int priority, const char *subject, const char *message, void *userdata)
{
    struct supervisor *supervisor = userdata;

    journal_add(&supervisor->journal, priority, subject, "%s", message);
}

static bool card_is_working(const struct places *places, struct pci_address pci, uint64_t now_usec)
{
    for (size_t i = 0; i < places->count; i++) {
        PLACE_FOREACH_TENANT(tenant, places->items[i]) {
            if (tenant->launch->has_gpu && pci_equal(tenant->launch->gpu, pci) &&
                tenant->slot.failures == 0 && tenant_is_advancing(tenant, now_usec))
                return true;
        }
    }
    return false;
}

static void on_verdict(const struct tenant *tenant, bool is_good, void *userdata)
{
    struct supervisor *supervisor = userdata;
    const struct launch *launch = tenant->launch;
    struct card *card = launch->has_gpu ? cards_find(&supervisor->cards, launch->gpu) : NULL;
    uint64_t now_usec = clock_now_usec();

    if (!card || card->absence || card->trust.is_quarantined)
        return;
    if (is_good || card_is_working(&supervisor->places, launch->gpu, now_usec))
        trust_restore(&card->trust);
    else if (!launch->kernel || !launch->kernel->manifest) /* A drop-in is no witness against it. */
        cards_note_failure(&supervisor->cards, card, launch->job, &tenant->slot, now_usec);
}

static void on_rig_changed(void *userdata)
{
    supervisor_configure(userdata, PLAN_FOR_RIG);
}

static void on_readings_changed(void *userdata)
{
    struct supervisor *supervisor = userdata;

    tuning_pass_on_power(supervisor);
    if (cards_step(&supervisor->cards, clock_now_usec()))
        supervisor_steer(supervisor);
}

static void on_hardware_event(int priority, const struct pci_address *gpu, const char *message,
                              void *userdata)
{
    on_tenant_event(priority, gpu ? gpu_target(*gpu).text : "rig", message, userdata);
}

static void on_remember(const json_t *memory, const struct card_moves *moves, void *userdata)
{
    moves_remember(userdata, memory, moves);
}

static void on_alert_failed(const char *how, void *userdata)
{
    struct supervisor *supervisor = userdata;

    journal_add(&supervisor->journal, LOG_WARNING, "rig", "the alert command %s", how);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
    struct supervisor *supervisor = userdata;

    if (supervisor->is_stopping) {
        log_info("already stopping; tasks are given their stop_timeout to save their work");
    } else if (info->ssi_signo == SIGHUP) {
        supervisor_reload(supervisor);
    } else {
        journal_add(&supervisor->journal, LOG_INFO, "rig", "stopping on SIG%s",
                    sigabbrev_np((int)info->ssi_signo));
        supervisor_stop(supervisor, supervisor->options->until_done ? EXIT_FAILURE : EXIT_SUCCESS);
    }
    return 0;
}

static int open_loop(struct supervisor *supervisor, char **error)
{
    static const int signals[] = {SIGTERM, SIGINT, SIGHUP};
    int r = loop_new(&supervisor->loop);
    sigset_t mask;

    /* A limit on the size of files is then a full disk like any other. */
    signal(SIGXFSZ, SIG_IGN);
    sigemptyset(&mask);
    for (size_t i = 0; i < ARRAY_SIZE(signals) && r >= 0; i++) {
        sigaddset(&mask, signals[i]);
        sigprocmask(SIG_BLOCK, &mask, NULL);
        r = sd_event_add_signal(loop_event(supervisor->loop), NULL, signals[i], on_signal,
                                supervisor);
    }
    if (r >= 0)
        r = sd_event_add_defer(loop_event(supervisor->loop), &supervisor->steer_soon, on_steer_soon,
                               supervisor);
    if (r >= 0)
        r = sd_event_set_watchdog(loop_event(supervisor->loop), true);
    if (r < 0)
        return fail(error, r, "cannot set up the event loop: %s", strerror(-r));
    supervisor->tick = timer_new(supervisor->loop, supervisor_tick, supervisor);
    return 0;
}

static int open_state(struct supervisor *supervisor, char **error)
{
    int r = disk_open(&supervisor->disk, supervisor->loop, supervisor->options->state_folder,
                      &supervisor->ledgers, &supervisor->journal, error);

    supervisor->store = supervisor->disk.parts.store;
    supervisor->settings = supervisor->disk.parts.settings;
    return r;
}

static int find_user(const char *name, struct user **ret, char **error)
{
    if (!name)
        return 0;
    if (geteuid() != 0)
        return fail(error, -EPERM, "only root can run processes as %s; leave that option out",
                    name);
    if (user_find(name, ret) < 0)
        return fail(error, -ESRCH, "there is no user %s; make one, or name another", name);
    return 0;
}

static int open_services(struct supervisor *supervisor, char **error)
{
    static const struct monitor_handlers monitor_handlers = {on_rig_changed, on_readings_changed,
                                                             on_hardware_event, on_remember};
    static const struct tenant_handlers tenant_handlers = {on_tenant_changed, on_tenant_event,
                                                           on_verdict};
    const struct supervisor_options *options = supervisor->options;
    struct runner_services *services = &supervisor->host.services;

    supervisor->host.handlers = &tenant_handlers;
    supervisor->host.userdata = supervisor;
    services->secrets = secrets_new();
    given_add_inherited(services->secrets, environ);
    supervisor->journal.secrets = services->secrets;
    services->loop = supervisor->loop;
    services->ledgers = &supervisor->ledgers;
    services->selftests = &supervisor->selftests;
    services->tunings = &supervisor->tunings;
    selftests_init(services->selftests, supervisor->settings);
    tunings_load(services->tunings, options->state_folder);
    moves_resume(supervisor);
    services->is_until_done = supervisor->options->until_done;

    int r = confinement_new(supervisor->loop, options->state_folder, supervisor->task_user,
                            &services->confinement, error);
    if (r < 0)
        return r;
    return monitor_new(supervisor->loop, options->hardware,
                       settings_get(supervisor->settings, SETTING_HARDWARE), &monitor_handlers,
                       supervisor, &services->monitor, error);
}

static void join_parts(struct supervisor *supervisor)
{
    const struct supervisor_options *options = supervisor->options;
    struct journal *journal = &supervisor->journal;

    journal->alert = alert_new(supervisor->host.services.confinement, on_alert_failed, supervisor);
    config_init(&supervisor->config, options->profile, supervisor->settings);
    supervisor->config.tunings = &supervisor->tunings;
    supervisor->cards =
        (struct cards){.journal = journal, .monitor = supervisor->host.services.monitor};
    supervisor->continuity = (struct continuity){
        .runs.settings = supervisor->settings,
        .directories = {.settings = supervisor->settings, .state_folder = options->state_folder},
        .journal = journal,
    };
    supervisor->reboot = (struct reboot){
        .loop = supervisor->loop,
        .settings = supervisor->settings,
        .journal = journal,
        .started_usec = supervisor->started_usec,
    };
    attendants_add(&supervisor->attendants,
                   stations_new(&supervisor->host.services, &supervisor->name,
                                &supervisor->cards.cpu_heat.is_hot, on_tenant_event, supervisor));
    attendants_add(&supervisor->attendants, mps_new(&supervisor->host, supervisor->task_user,
                                                    &supervisor->places, &supervisor->cards));
    attendants_add(&supervisor->attendants,
                   left_work_new(&supervisor->host.services, &supervisor->places,
                                 supervisor->settings, journal));
    supervisor->recorder = recorder_new(supervisor);
    supervisor->portal = portal_new(supervisor);
    supervisor->web = web_new(supervisor->loop, journal,
                              options->web_user ?: user_name_for_web(supervisor->task_user),
                              portal_answer, supervisor->portal);
}

static int set_up(struct supervisor *supervisor, char **error)
{
    CLEANUP(user_freep) struct user *web_user = NULL;
    int r = user_for_tasks(supervisor->options->task_user, &supervisor->task_user, error);

    if (r == 0)
        r = find_user(supervisor->options->web_user, &web_user, error);
    if (r == 0)
        r = open_loop(supervisor, error);
    if (r == 0)
        r = open_state(supervisor, error);
    if (r == 0)
        r = open_services(supervisor, error);
    if (r == 0)
        join_parts(supervisor);
    return r;
}

static void take_apart(struct supervisor *supervisor)
{
    web_free(supervisor->web);
    portal_free(supervisor->portal);
    recorder_free(supervisor->recorder);
    control_free(supervisor->control);
    booking_clear(&supervisor->booking);
    quarantine_clear(&supervisor->quarantine);
    places_clear(&supervisor->places);
    attendants_free(supervisor->attendants);
    cards_clear(&supervisor->cards);
    config_clear(&supervisor->config);
    journal_clear(&supervisor->journal);
    monitor_free(supervisor->host.services.monitor);
    confinement_free(supervisor->host.services.confinement);
    ledgers_clear(&supervisor->ledgers);
    selftests_clear(&supervisor->selftests);
    tunings_clear(&supervisor->tunings);
    disk_clear(&supervisor->disk);
    timer_free(supervisor->tick);
    sd_event_source_disable_unref(supervisor->steer_soon);
    loop_free(supervisor->loop);
    user_free(supervisor->task_user);
    system_notices_clear(&supervisor->system_notices);
    free(supervisor->name);
    secrets_free(supervisor->host.services.secrets);
}

int supervisor_run(const struct supervisor_options *options)
{
    CLEANUP(take_apart)
    struct supervisor supervisor = {
        .options = options,
        .tick_due_usec = USEC_NEVER,
        .started_usec = clock_now_usec(),
    };
    CLEANUP(freep) char *error = NULL;

    if (set_up(&supervisor, &error) < 0) {
        log_error("%s", error);
        return EXIT_FAILURE;
    }
    journal_add(&supervisor.journal, LOG_INFO, "rig", "started, with its state in %s",
                options->state_folder);
    if (geteuid() == 0)
        log_info("tasks run as %s", supervisor.task_user ? supervisor.task_user->name : "root");
    supervisor_configure(&supervisor, PLAN_FOR_PROFILE);

    int r = sd_event_loop(loop_event(supervisor.loop));
    if (r < 0) {
        log_error("the event loop failed: %s", strerror(-r));
        return EXIT_FAILURE;
    }
    return disk_finish(&supervisor.disk) < 0 ? EXIT_FAILURE : supervisor.exit_status;
}
