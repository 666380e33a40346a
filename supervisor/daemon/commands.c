/* One row for each request. */
#include "daemon/commands.h"

#include "base/text.h"
#include "daemon/obey.h"
#include "daemon/status.h"
#include "store/results.h"

#define LIMIT_DEFAULT 100
#define LIMIT_MAX 5000

static size_t limit_of(const json_t *request)
{
    json_int_t limit = json_integer_value(json_object_get(request, "limit"));

    return limit > 0 ? (size_t)MIN(limit, LIMIT_MAX) : LIMIT_DEFAULT;
}

static json_t *answer_status(struct supervisor *supervisor, const json_t *request)
{
    return control_success(status_build(supervisor));
}

static json_t *answer_results(struct supervisor *supervisor, const json_t *request)
{
    const json_t *before = json_object_get(request, "before");
    json_t *page;

    if (results_page(supervisor->store,
                     json_is_integer(before) ? json_integer_value(before) : INT64_MAX,
                     (int64_t)limit_of(request), &page) < 0)
        return control_failure("cannot read the results: %s",
                               store_read_failure(supervisor->store));
    return control_success(json_pack("{s:o}", "results", page));
}

static json_t *answer_events(struct supervisor *supervisor, const json_t *request)
{
    json_t *events = journal_read(&supervisor->journal, limit_of(request));

    return control_success(json_pack("{s:o}", "events", events));
}

static json_t *answer_logs(struct supervisor *supervisor, const json_t *request)
{
    const char *id = json_get_text(request, "slot") ?: "";
    const struct place *place = places_find(&supervisor->places, id);

    if (!place)
        return control_failure("there is no slot \"%s\"; \"crunchbox status\" lists them", id);
    return control_success(json_pack("{s:s, s:o}", "slot", place->id, "lines",
                                     logbook_tail(place->logbook, limit_of(request))));
}

static json_t *answer_reload(struct supervisor *supervisor, const json_t *request)
{
    if (supervisor->is_stopping)
        return control_failure("the rig is shutting down");

    json_t *answer = supervisor_reload(supervisor)
                         ? control_success(json_null())
                         : control_failure("the profile was not loaded, and nothing has changed");
    json_object_set_new(answer, "data",
                        json_pack("{s:o}", "profile", config_to_json(&supervisor->config)));
    return answer;
}

static json_t *answer_renumber(struct supervisor *supervisor, const json_t *request)
{
    journal_add(&supervisor->journal, LOG_INFO, "rig", "cards renumbered on command");
    monitor_renumber(supervisor->cards.monitor);
    return control_success(json_object());
}

static const struct {
    const char *name;
    json_t *(*answer)(struct supervisor *supervisor, const json_t *request);
    bool only_looks;
} commands[] = {
    {"status", answer_status, true},  {"results", answer_results, true},
    {"events", answer_events, true},  {"logs", answer_logs, true},
    {"pause", obey_pause, false},     {"resume", obey_resume, false},
    {"drain", obey_drain, false},     {"restart", obey_restart, false},
    {"reload", answer_reload, false}, {"renumber", answer_renumber, false},
};

static json_t *answer(struct supervisor *supervisor, const json_t *request, bool may_change)
{
    const char *name = json_get_text(request, "command") ?: "";

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        if (text_equal(commands[i].name, name) && (may_change || commands[i].only_looks))
            return commands[i].answer(supervisor, request);
    return control_failure("there is no command \"%s\" here", name);
}

json_t *commands_answer(const json_t *request, void *supervisor)
{
    return answer(supervisor, request, true);
}

json_t *commands_answer_web(const json_t *request, void *supervisor)
{
    return answer(supervisor, request, false);
}
