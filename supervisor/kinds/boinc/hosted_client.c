/* When a job's BOINC host runs, and which slots it serves. */
#include "supervisor/kinds/boinc/hosted_client.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/loop/timer.h"
#include "supervisor/kinds/boinc/host_process.h"

/* A new plan replaces a job's runners within this time, and the client need not notice. */
#define DESERTED_USEC (2 * USEC_PER_SEC)
#define JUST_SAVED_S 5
#define RETRY_MIN_USEC (2 * USEC_PER_SEC)

struct stations {
    struct attendant attendant;
    char *const *rig_name;
    const bool *cpu_is_hot;
    void (*event)(int priority, const char *subject, const char *message, void *userdata);
    void *userdata;
    struct station *first;
    bool is_closing;
};

struct station {
    struct station *next;
    const struct runner_services *services;
    char *job;
    char *directory;
    struct delegate *delegates; /* Oldest first. */
    struct timer *timer;
    uint64_t deserted_usec;
    uint64_t loan_since_usec; /* 0 unless a borrowed slot waits for a new client. */
    json_t *stranded; /* As last reported. It outlasts a client, so that each is told once. */

    struct station_host host;
    uint64_t started_usec;
    unsigned failures;
    uint64_t retry_usec;
};

static void tell(struct station *station, int priority, const char *message)
{
    struct stations *stations = station->services->stations;

    stations->event(priority, station->job, message, stations->userdata);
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

static void on_event(const char *message, void *userdata)
{
    tell(userdata, LOG_WARNING, message);
}

/* A job that only borrows is expected to have tasks for slots that it lacks just now. */
static void take_stranded(struct station *station)
{
    json_t *stranded = NULL;
    const char *key;
    json_t *text;

    DELEGATES_FOREACH(delegate, station->delegates)
        if (!delegate->is_borrower && cpuset_count(&delegate->runner->launch->limits.cpus) > 0)
            stranded = json_object_get(station->host.report, "stranded");
    json_object_foreach(stranded, key, text)
        if (!json_object_get(station->stranded, key))
            tell(station, LOG_ERR, json_string_value(text) ?: "");
    json_decref(station->stranded);
    station->stranded = json_incref(stranded);
}

static void on_confirmed(void *userdata)
{
    station_update(userdata);
}

static void on_reported(void *userdata)
{
    struct station *station = userdata;

    take_stranded(station);
    if (station->loan_since_usec > 0)
        station_update(station);
    DELEGATES_FOREACH(delegate, station->delegates) {
        const json_t *seat = find_seat(station->host.report, delegate->runner->launch->slot);

        delegate->heard(delegate, roster_seats(station->delegates, delegate) ? seat : NULL);
    }
}

static void on_line(const char *line, size_t size, void *userdata)
{
    struct station *station = userdata;

    DELEGATES_FOREACH(delegate, station->delegates)
        if (roster_seats(station->delegates, delegate))
            logbook_add(delegate->runner->logbook, line, size);
}

static void on_ended(void *userdata)
{
    struct station *station = userdata;
    uint64_t now_usec = clock_now_usec();

    if (!station->host.failure || now_usec - station->started_usec >= PROVEN_USEC)
        station->failures = 0;
    if (station->host.failure) {
        station->retry_usec =
            now_usec + MIN(RETRY_MIN_USEC << MIN(station->failures, 20), BACKOFF_MAX_USEC);
        if (station->failures++ == 0)
            tell(station, LOG_ERR, station->host.failure);
    }
    DELEGATES_FOREACH(delegate, station->delegates)
        delegate->lost(delegate, station->host.failure);
    station_update(station);
}

static void send_order(struct station *station, bool admits, uint64_t now_usec)
{
    CLEANUP(freep) char *name =
        xasprintf("%s-%s", *station->services->stations->rig_name, station->job);

    station_host_order(&station->host, station->delegates, name, admits,
                       *station->services->stations->cpu_is_hot, now_usec);
}

/* Its last order says which of its tasks may be woken to save their work. */
static void replace_client(struct station *station, uint64_t now_usec)
{
    if (!station->host.is_quitting)
        send_order(station, false, now_usec);
    station_host_quit(&station->host, now_usec);
}

/* A new client costs the tasks what they have not saved. A loan must first have waited as long. */
static bool loan_is_worth_it(const struct station *station, uint64_t now_usec)
{
    double unsaved_s = json_get_reading(station->host.report, "unsaved_s");

    return !roster_has_paused_task(station->delegates) &&
           !(unsaved_s > usec_to_seconds(now_usec - station->loan_since_usec) + JUST_SAVED_S);
}

static bool needs_new_client(const struct station *station, enum outfit_fit fit, uint64_t now_usec)
{
    switch (fit) {
    case OUTFIT_FITS:
        break;
    case OUTFIT_LACKS_LOAN:
        return loan_is_worth_it(station, now_usec);
    case OUTFIT_HAS_LOST_CARD:
        return roster_needs_a_task(station->delegates);
    case OUTFIT_IS_WRONG:
        /* A paused task may not even compute to save its work. */
        return !roster_has_paused_task(station->delegates) ||
               roster_needs_a_task(station->delegates);
    }
    return false;
}

static void instruct(struct station *station, const struct rig *rig, uint64_t now_usec)
{
    enum outfit_fit fit = roster_fit(station->delegates, rig, &station->host.outfit);

    station->loan_since_usec = fit == OUTFIT_LACKS_LOAN ? station->loan_since_usec ?: now_usec : 0;
    if (needs_new_client(station, fit, now_usec))
        replace_client(station, now_usec);
    else
        send_order(station, fit <= OUTFIT_LACKS_LOAN, now_usec);
}

static void station_free(struct station *station)
{
    struct station **link = &station->services->stations->first;

    while (*link != station)
        link = &(*link)->next;
    *link = station->next;
    station_host_clear(&station->host);
    timer_free(station->timer);
    json_decref(station->stranded);
    free(station->directory);
    free(station->job);
    free(station);
}

/* With a task. Returns when to look again. */
static uint64_t tend(struct station *station, const struct rig *rig, uint64_t now_usec)
{
    if (!station->delegates && !station->host.is_quitting && now_usec < station->deserted_usec)
        return station->deserted_usec;
    if (!station->delegates)
        station_host_quit(&station->host, now_usec);
    else if (!station->host.is_quitting)
        instruct(station, rig, now_usec);
    return station_host_watch(&station->host, station->delegates, now_usec);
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
    if (is_any && is_all && station->host.task)
        replace_client(station, now_usec);
}

static void on_timer(void *userdata)
{
    struct station *station = userdata;
    const struct rig *rig = monitor_rig(station->services->monitor);
    bool is_wanted =
        !station->services->stations->is_closing && roster_needs_a_task(station->delegates);
    uint64_t now_usec = clock_now_usec();

    obey_restarts(station, now_usec);
    if (!station->host.task && is_wanted && now_usec >= station->retry_usec) {
        station->started_usec = now_usec;
        station_host_start(&station->host, station->delegates);
    }
    if (station->host.task)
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
    static const struct station_host_handlers handlers = {on_event, on_reported, on_confirmed,
                                                          on_line, on_ended};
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
    station->host = (struct station_host){.handlers = &handlers, .userdata = station};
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
    return roster_is_draining(station->delegates) && !station->host.failure &&
           (!station->host.report || json_get_reading(station->host.report, "unfinished") > 0);
}

const char *station_failure(const struct station *station)
{
    return station->host.failure;
}

json_t *station_projects(const struct station *station)
{
    return json_object_get(station->host.report, "projects");
}

static void stations_describe(const struct attendant *attendant, json_t *status, uint64_t now_usec)
{
    const struct stations *stations = (const struct stations *)attendant;
    const char *key;
    json_t *text;

    for (const struct station *station = stations->first; station; station = station->next) {
        json_object_foreach(station->stranded, key, text) {
            CLEANUP(freep) char *notice =
                xasprintf("[job %s] %s", station->job, json_string_value(text) ?: "");

            json_array_append_new(json_object_get(status, "notices"), json_text(notice));
        }
    }
}

static bool stations_close(struct attendant *attendant)
{
    struct stations *stations = (struct stations *)attendant;
    bool is_busy = false;

    stations->is_closing = true;
    for (struct station *station = stations->first; station; station = station->next) {
        if (!station->host.task)
            continue;
        station_host_quit(&station->host, clock_now_usec());
        station_update(station);
        is_busy |= !station->host.is_killed;
    }
    return is_busy;
}

static void stations_free(struct attendant *attendant)
{
    struct stations *stations = (struct stations *)attendant;

    while (stations->first)
        station_free(stations->first);
    free(stations);
}

struct attendant *
stations_new(struct runner_services *services, char *const *rig_name, const bool *cpu_is_hot,
             void (*event)(int priority, const char *subject, const char *message, void *userdata),
             void *userdata)
{
    static const struct attendant_type type = {
        .describe = stations_describe, .close = stations_close, .free = stations_free};
    struct stations *stations = NEW(struct stations);

    *stations = (struct stations){.attendant.type = &type,
                                  .rig_name = rig_name,
                                  .cpu_is_hot = cpu_is_hot,
                                  .event = event,
                                  .userdata = userdata};
    services->stations = stations;
    return &stations->attendant;
}
