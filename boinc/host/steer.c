/* Bringing the client and its tasks in line with the order. */
#include <signal.h>
#include <time.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "boinc/host/folder.h"
#include "boinc/host/host.h"
#include "boinc/host/rpc.h"
#include "boinc/host/seating.h"
#include "boinc/host/settings.h"
#include "boinc/host/state.h"
#include "boinc/host/strikes.h"
#include "boinc/host/vacancy.h"
#include "boinc/names.h"

static void set_held(struct host *host, struct run *run, bool held)
{
    if (held == (run->held_since_usec > 0))
        return;
    brood_signal(&run->brood, run->pid, held ? SIGSTOP : SIGCONT);
    run->held_since_usec = held ? host->now_usec : 0;
}

/* Not SIGTERM: an application that catches it and exits has its result reported as an error. */
static void kill_run(struct run *run)
{
    brood_signal(&run->brood, run->pid, SIGKILL);
    run->held_since_usec = 0;
    run->is_leaving = true;
    run->is_killed = true;
}

static int end_stalled_run(struct host *host, struct run *run)
{
    int r = 0;

    if (strikes_add(host->strikes, run->name, run->fraction)) {
        CLEANUP(freep)
        char *event = xasprintf("%s stalled at the same point after each of %d restarts, and is "
                                "returned to its project",
                                run->name, STRIKES_MAX);

        json_array_append_new(host->events, json_text(event));
        r = rpc_act(host->rpc_fd, "abort_result", run->url, run->name);
    }
    kill_run(run);
    return r;
}

static int evict_run(struct host *host, struct run *run)
{
    set_held(host, run, false);
    if (run->is_leaving)
        return 0;
    run->is_leaving = true;
    return rpc_act(host->rpc_fd, "suspend_result", run->url, run->name);
}

static void place_run(const struct order *order, struct run *run)
{
    struct placement placement = seating_placement(order, run);

    if (placement.n_seats == 0) {
        placement.idle_priority = true;
        cpuset_allowed(&placement.cpus);
    }
    brood_place(&run->brood, run->pid, &placement.cpus, placement.idle_priority);
}

static int steer_run(struct host *host, struct run *run)
{
    switch (seating_verdict(host->order, run, host->now_usec)) {
    case VERDICT_RUN:
        place_run(host->order, run);
        set_held(host, run, false);
        break;
    case VERDICT_HOLD:
        set_held(host, run, true);
        break;
    case VERDICT_EVICT:
        return evict_run(host, run);
    case VERDICT_KILL:
        kill_run(run);
        break;
    case VERDICT_STALLED:
        return end_stalled_run(host, run);
    }
    return 0;
}

static int set_mode(struct host *host, const char *call, const char **current, bool is_shut)
{
    const char *mode = is_shut ? "never" : "auto";

    if (text_same(*current, mode))
        return 0;
    *current = mode;

    CLEANUP(freep) char *request =
        xasprintf("<%s>\n<%s/>\n<duration>0</duration>\n</%s>", call, mode, call);
    return rpc_call(host->rpc_fd, request, NULL);
}

static bool has_vacant_seat(const struct host *host)
{
    SEAT_FOREACH(seat, host->order)
        if (host_finds_vacant(host, seat))
            return true;
    return false;
}

/* Whether it was written. A full disk must not end the work that is running. */
static bool update_file(struct host *host, const char *path, char *text)
{
    CLEANUP(freep) char *owned = text;
    CLEANUP(freep) char *error = NULL;

    int r = folder_configure(path, owned, &error);
    if (r < 0)
        json_array_append_new(host->events, json_text(error));
    return r > 0;
}

static int update_files(struct host *host)
{
    const struct order *order = host->order;
    bool report_at_once = order->draining || has_vacant_seat(host);
    bool has_changed =
        update_file(host, "cc_config.xml", settings_cc_config(order, host->state, report_at_once));

    XML_FOREACH(project, host->state, "project") {
        CLEANUP(freep) char *name = boinc_url_folder(xml_text(project, "master_url"));
        CLEANUP(freep) char *path = xasprintf("projects/%s/app_config.xml", name);

        has_changed |= update_file(host, path, settings_app_config(order, project));
    }
    return has_changed ? rpc_call(host->rpc_fd, "<read_cc_config/>", NULL) : 0;
}

static bool is_running(const struct host *host, const char *name)
{
    for (const struct run *run = host->runs; run; run = run->next)
        if (text_equal(run->name, name))
            return true;
    return false;
}

/* A suspended task would never run again, and keeps its project from being asked for work. */
static int resume_evicted(struct host *host, const struct xml *project)
{
    int r = 0;

    STATE_FOREACH(result, project, "result")
        if (r >= 0 && xml_flag(result, "suspended_via_gui") &&
            !is_running(host, xml_text(result, "name")))
            r = rpc_act(host->rpc_fd, "resume_result", xml_text(project, "master_url"),
                        xml_text(result, "name"));
    return r;
}

/*
 * After a few empty replies the client would wait for up to a day. A delay that a working server
 * has asked for is kept, and so is the one after a refused key.
 */
static bool may_ask(const struct host *host, const struct xml *project)
{
    bool is_failing =
        xml_number(project, "nrpc_failures") + xml_number(project, "master_fetch_failures") > 0;

    if (vacancy_key_is_refused(host->news, project))
        return false;
    return is_failing || xml_number(project, "min_rpc_time") <= (double)time(NULL);
}

static bool is_switching(const struct host *host, const struct xml *project)
{
    CLEANUP(freep) char *name = boinc_url_folder(xml_text(project, "master_url"));

    return json_object_get(host->switching, name);
}

bool host_needs_new_client(const struct host *host)
{
    XML_FOREACH(project, host->state, "project")
        if (is_switching(host, project) && !state_next(project, "result"))
            return true;
    return false;
}

/* A project that the job no longer names keeps its work, finishes it, and gets no more. */
static int steer_project(struct host *host, const struct xml *project, bool wants_work)
{
    const char *url = xml_text(project, "master_url");
    bool is_wanted = !host->order->draining && order_find_account(host->order, url) &&
                     !is_switching(host, project);
    int r = resume_evicted(host, project);

    if (r >= 0 && is_wanted == xml_flag(project, "dont_request_more_work"))
        r = rpc_act(host->rpc_fd, is_wanted ? "project_allowmorework" : "project_nomorework", url,
                    NULL);
    if (r >= 0 && is_wanted && wants_work && may_ask(host, project))
        r = rpc_act(host->rpc_fd, "project_update", url, NULL);
    return r;
}

static int steer_projects(struct host *host)
{
    bool is_due = !host->asked_usec || host->now_usec - host->asked_usec >= host->order->retry_usec;
    bool wants_work = is_due && has_vacant_seat(host);
    int r = 0;

    if (wants_work)
        host->asked_usec = host->now_usec;
    XML_FOREACH(project, host->state, "project")
        if (r >= 0)
            r = steer_project(host, project, wants_work);
    return r;
}

int host_steer(struct host *host)
{
    int r = 0;

    for (struct run *run = host->runs; run && r >= 0; run = run->next)
        if (!run->is_killed)
            r = steer_run(host, run);
    if (r >= 0)
        r = update_files(host);
    if (r >= 0)
        r = set_mode(host, "set_gpu_mode", &host->gpu_mode, seating_cards_are_shut(host->order));
    if (r >= 0)
        r = set_mode(host, "set_run_mode", &host->run_mode, seating_all_is_shut(host->order));
    return r < 0 ? r : steer_projects(host);
}
