/* Starting, instructing and ending a job's BOINC host. */
#include "jobs/station.h"

#include <errno.h>
#include <sys/socket.h>

#include "base/alloc.h"
#include "base/file.h"
#include "base/log.h"
#include "base/strv.h"
#include "base/text.h"
#include "hardware/visibility.h"
#include "jobs/roster.h"
#include "logs/lines.h"
#include "loop/helper.h"
#include "loop/timer.h"

/* The client gives its tasks a minute to quit. */
#define QUIT_USEC (70 * USEC_PER_SEC)
/* A host that does not answer an order to kill is itself killed, before the slot counts as stuck.
 */
#define ANSWER_USEC (KILL_WAIT_USEC * 3 / 4)
/* A new plan replaces a job's runners within this time, and the client need not notice. */
#define DESERTED_USEC (2 * USEC_PER_SEC)
#define RETRY_MIN_USEC (2 * USEC_PER_SEC)

struct station {
    struct station *next;
    const struct runner_services *services;
    char *job;
    char *directory;
    struct delegate *delegates; /* Oldest first. */
    struct timer *timer;
    uint64_t deserted_usec;

    struct task *task;
    struct channel *channel;
    struct outfit outfit;
    struct lines lines;
    uint64_t started_usec;
    uint64_t kill_usec; /* When to give up on the host. */
    bool is_quitting;
    bool is_killed;

    json_t *order; /* As last sent, without its serial. */
    json_int_t serial;
    json_t *report;

    char *failure;
    unsigned failures;
    uint64_t retry_usec;
};

static void tell(struct station *station, int priority, const char *message)
{
    struct stations *stations = station->services->stations;

    stations->event(priority, station->job, message, stations->userdata);
}

static bool report_is_current(const struct station *station)
{
    return station->report &&
           json_integer_value(json_object_get(station->report, "serial")) == station->serial;
}

static const json_t *find_seat(const json_t *report, const char *id)
{
    const json_t *seat;
    size_t i;

    json_array_foreach(json_object_get(report, "seats"), i, seat)
        if (text_same(json_get_text(seat, "id"), id))
            return seat;
    return NULL;
}

static void on_message(json_t *message, void *userdata)
{
    struct station *station = userdata;
    const json_t *event;
    size_t i;

    if (json_get_text(message, "error")) {
        text_replace(&station->failure, json_get_text(message, "error"));
        return;
    }
    json_array_foreach(json_object_get(message, "events"), i, event)
        tell(station, LOG_WARNING, json_string_value(event) ?: "");
    json_decref(station->report);
    station->report = json_incref(message);
    if (station->is_quitting)
        return;
    text_replace(&station->failure, NULL);
    if (report_is_current(station))
        station->kill_usec = USEC_NEVER;
    DELEGATES_FOREACH(delegate, station->delegates) {
        bool is_seated = roster_seats(station->delegates, delegate);

        delegate->heard(delegate,
                        is_seated ? find_seat(message, delegate->runner->launch->slot) : NULL);
    }
}

static void on_closed(int error, void *userdata)
{
    struct station *station = userdata;

    if (error == -EBADMSG || error == -EMSGSIZE)
        task_kill(station->task);
}

static void on_line(const char *line, size_t size, void *userdata)
{
    struct station *station = userdata;

    DELEGATES_FOREACH(delegate, station->delegates)
        if (roster_seats(station->delegates, delegate))
            logbook_add(delegate->runner->logbook, line, size);
}

static void on_started(void *userdata)
{
}

static void on_output(const char *bytes, size_t size, void *userdata)
{
    struct station *station = userdata;

    lines_feed(&station->lines, bytes, size, on_line, station);
}

static void on_exited(bool success, const char *how, void *userdata)
{
    struct station *station = userdata;

    channel_drain(station->channel);
    station->is_quitting |= success;
    if (!station->is_quitting && !station->failure)
        station->failure = xasprintf("the host of the BOINC client %s", how);
    task_kill(station->task);
}

static void hang_up(struct station *station)
{
    task_free(TAKE(station->task));
    channel_free(TAKE(station->channel));
    json_decref(TAKE(station->order));
    json_decref(TAKE(station->report));
    outfit_clear(&station->outfit);
}

static void note_end(struct station *station)
{
    uint64_t now_usec = clock_now_usec();

    hang_up(station);
    if (station->is_quitting)
        text_replace(&station->failure, NULL);
    if (!station->failure || now_usec - station->started_usec >= PROVEN_USEC)
        station->failures = 0;
    if (station->failure) {
        station->retry_usec =
            now_usec + MIN(RETRY_MIN_USEC << MIN(station->failures, 20), BACKOFF_MAX_USEC);
        if (station->failures++ == 0)
            tell(station, LOG_ERR, station->failure);
    }
    DELEGATES_FOREACH(delegate, station->delegates)
        delegate->lost(delegate, station->failure);
    station_update(station);
}

static void on_gone(void *userdata)
{
    struct station *station = userdata;

    lines_finish(&station->lines, on_line, station);
    note_end(station);
}

static int spawn(struct station *station, const struct rig *rig, int channel_fd)
{
    static const struct task_handlers handlers = {on_started, on_output, on_exited, on_gone};
    const struct outfit *outfit = &station->outfit;
    CLEANUP(strv_freep) char **denied =
        visibility_foreign_nodes(rig, outfit->cards, outfit->n_cards);
    CLEANUP(strv_freep) char **environment = helper_environment();
    CLEANUP(freep) char *program = path_of_program("crunchbox-boinc");
    CLEANUP(freep) char *name = xasprintf("%s/boinc", station->job);

    STRV_FOREACH(assignment, outfit->environment)
        strv_put(&environment, *assignment);
    visibility_set_environment(rig, outfit->cards, outfit->n_cards, &environment);

    struct task_spec spec = {
        .name = name,
        .argv = (char *[]){program, NULL},
        .environment = environment,
        .directory = station->directory,
        .denied_devices = denied,
        .channel_fd = channel_fd,
        .limits = roster_limits(station->delegates),
    };
    return task_start(station->services->confinement, &spec, &handlers, station, &station->task,
                      &station->failure);
}

static int start(struct station *station, const struct rig *rig)
{
    static const struct channel_handlers handlers = {on_message, on_closed};
    int pair[2];

    station->started_usec = clock_now_usec();
    station->kill_usec = USEC_NEVER;
    station->is_quitting = false;
    station->is_killed = false;
    station->outfit = roster_outfit(station->delegates, rig);
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return fail(&station->failure, -EIO, "cannot make a socket: %m");

    CLEANUP(closep) int theirs = pair[1];
    int r = channel_new(station->services->loop, pair[0], CHANNEL_MESSAGE_MAX, &handlers, station,
                        &station->channel);
    if (r < 0)
        return fail(&station->failure, r, "cannot watch a socket: %s", strerror(-r));
    return spawn(station, rig, theirs);
}

static void quit(struct station *station, uint64_t now_usec)
{
    if (station->is_quitting)
        return;
    station->is_quitting = true;
    station->kill_usec = now_usec + QUIT_USEC;
    channel_finish(station->channel);
}

static void send_order(struct station *station, const struct rig *rig, bool admits,
                       uint64_t now_usec)
{
    CLEANUP(json_decrefp) json_t *order = roster_order(station->delegates, rig, &station->outfit);
    CLEANUP(freep) char *name =
        xasprintf("%s-%s", *station->services->stations->rig_name, station->job);
    struct task_limits limits = roster_limits(station->delegates);

    json_object_set_new(order, "name", json_text(name));
    json_object_set_new(order, "admits", json_boolean(admits));
    if (json_equal(order, station->order))
        return;
    json_decref(station->order);
    station->order = json_copy(order);
    json_object_set_new(order, "serial", json_integer(++station->serial));
    channel_send(station->channel, TAKE(order));
    /* With no cpus at all it is only tidying up, and must not spread over the rig for that. */
    if (cpuset_count(&limits.cpus) > 0)
        task_set_limits(station->task, &limits);
    DELEGATES_FOREACH(delegate, station->delegates)
        if (delegate->must_kill)
            station->kill_usec = MIN(station->kill_usec, now_usec + ANSWER_USEC);
}

static bool some_slot_needs_a_task(const struct station *station)
{
    DELEGATES_FOREACH(delegate, station->delegates)
        if (delegate->want <= WANT_DRAIN && delegate->pid == 0)
            return true;
    return false;
}

static void instruct(struct station *station, const struct rig *rig, uint64_t now_usec)
{
    enum outfit_fit fit = roster_fit(station->delegates, rig, &station->outfit);

    if (fit == OUTFIT_IS_WRONG || (fit == OUTFIT_HAS_LOST_CARD && some_slot_needs_a_task(station)))
        quit(station, now_usec);
    else
        send_order(station, rig, fit == OUTFIT_FITS, now_usec);
}

static void station_free(struct station *station)
{
    struct station **link = &station->services->stations->first;

    while (*link != station)
        link = &(*link)->next;
    *link = station->next;
    hang_up(station);
    timer_free(station->timer);
    free(station->failure);
    free(station->directory);
    free(station->job);
    free(station);
}

/* With a task. Returns when to look again. */
static uint64_t tend(struct station *station, const struct rig *rig, uint64_t now_usec)
{
    if (!station->delegates && !station->is_quitting && now_usec < station->deserted_usec)
        return station->deserted_usec;
    if (!station->delegates)
        quit(station, now_usec);
    else if (!station->is_quitting)
        instruct(station, rig, now_usec);
    if (now_usec < station->kill_usec)
        return station->kill_usec;
    text_replace(&station->failure, "the BOINC client stopped answering, and was killed");
    station->is_killed = true;
    task_kill(station->task);
    return USEC_NEVER;
}

/* A restart of all the job's own slots is one of its client too. */
static void obey_restarts(struct station *station, uint64_t now_usec)
{
    bool is_any = false;
    bool is_all = true;

    DELEGATES_FOREACH(delegate, station->delegates) {
        is_any |= delegate->is_restarting;
        is_all &= delegate->is_restarting || delegate->is_borrower;
        delegate->is_restarting = false;
    }
    if (is_any)
        station->retry_usec = 0;
    if (is_any && is_all && station->task)
        quit(station, now_usec);
}

static void on_timer(void *userdata)
{
    struct station *station = userdata;
    const struct rig *rig = monitor_rig(station->services->monitor);
    bool is_wanted = !station->services->stations->is_closing && some_slot_needs_a_task(station);
    uint64_t now_usec = clock_now_usec();

    obey_restarts(station, now_usec);
    if (!station->task && is_wanted && now_usec >= station->retry_usec && start(station, rig) < 0)
        note_end(station);
    if (station->task)
        timer_set(station->timer, tend(station, rig, now_usec));
    else if (!station->delegates)
        station_free(station);
    else if (is_wanted)
        timer_set(station->timer, station->retry_usec);
}

void station_update(struct station *station)
{
    timer_set_after(station->timer, 0);
}

static struct station *find_station(const struct runner *runner)
{
    struct stations *stations = runner->services->stations;
    struct station *station;

    for (station = stations->first; station; station = station->next)
        if (text_equal(station->job, runner->launch->job) &&
            text_equal(station->directory, runner->launch->directory))
            return station;
    station = NEW(struct station);
    station->next = stations->first;
    station->services = runner->services;
    station->job = xstrdup(runner->launch->job);
    station->directory = xstrdup(runner->launch->directory);
    station->timer = timer_new(runner->services->loop, on_timer, station);
    stations->first = station;
    return station;
}

struct station *station_join(struct delegate *delegate)
{
    struct station *station = find_station(delegate->runner);
    struct delegate **link = &station->delegates;

    while (*link)
        link = &(*link)->next;
    *link = delegate;
    station_update(station);
    return station;
}

void station_leave(struct station *station, struct delegate *delegate)
{
    struct delegate **link = &station->delegates;

    while (*link != delegate)
        link = &(*link)->next;
    *link = delegate->next;
    station->deserted_usec = clock_now_usec() + DESERTED_USEC;
    station_update(station);
}

bool station_has_work_to_drain(const struct station *station)
{
    return roster_is_draining(station->delegates) && !station->failure &&
           (!station->report || json_get_reading(station->report, "unfinished") > 0);
}

const char *station_failure(const struct station *station)
{
    return station->failure;
}

json_t *station_projects(const struct station *station)
{
    return json_object_get(station->report, "projects");
}

bool stations_close(struct stations *stations)
{
    bool is_busy = false;

    stations->is_closing = true;
    for (struct station *station = stations->first; station; station = station->next) {
        if (!station->task)
            continue;
        quit(station, clock_now_usec());
        station_update(station);
        is_busy |= !station->is_killed;
    }
    return is_busy;
}

void stations_clear(struct stations *stations)
{
    while (stations->first)
        station_free(stations->first);
}
