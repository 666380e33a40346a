/* Reading the client's messages, as clients 7.20 and 8.0 word them. */
#include "supervisor/kinds/boinc/host/server_messages.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/text.h"
#include "supervisor/kinds/boinc/host/state.h"

#define ADVICE_SIZE_MAX 300
#define DELAY_MAX_S (28 * 86400)

/* The client's own lines about a project. A server's lie between its reply and the next such. */
static bool is_clients_own(const char *body)
{
    static const char *const openings[] = {
        "[",
        "Project requested",
        "Start",
        "Finished",
        "Sending",
        "Computation",
        "Found app_",
        "update requested",
        "task ",
        "work fetch",
        "Config:",
        "Task ",
        "General pref",
        "Host location",
        "Computer location",
        "Computing prefs",
        "New computer location",
    };

    for (size_t i = 0; i < ARRAY_SIZE(openings); i++)
        if (text_after(body, openings[i]))
            return true;
    return false;
}

static void add_advice(json_t *note, const char *body)
{
    const char *earlier = json_get_text(note, "advice");
    CLEANUP(freep) char *advice = earlier ? xasprintf("%s; %s", earlier, body) : xstrdup(body);

    if (strlen(advice) <= ADVICE_SIZE_MAX)
        json_object_set_new(note, "advice", json_text(advice));
}

/* Client 8 puts "to ADDRESS" before "failed". */
static const char *failure_in(const char *body)
{
    const char *rest = strstr(text_after(body, "Scheduler request ") ?: "", "failed: ");

    return rest ? text_after(rest, "failed: ") : NULL;
}

/* An excuse comes before the request that it is for, and so outlasts the old note. */
static void begin_answer(json_t *note)
{
    json_t *excuse = json_incref(json_object_get(note, "excuse"));

    json_object_clear(note);
    json_object_update_new(
        note, json_pack("{sb sb so*}", "answered", true, "listening", true, "excuse", excuse));
}

static void note_delay(json_t *note, const char *seconds, uint64_t now_usec)
{
    double delay_s = fmin(fmax(strtod(seconds, NULL), 0), DELAY_MAX_S);
    uint64_t end_usec = now_usec + (uint64_t)delay_s * USEC_PER_SEC;

    json_object_set_new(note, "not_before_usec", json_integer((json_int_t)end_usec));
}

static void read_message(json_t *note, const char *body, uint64_t now_usec)
{
    const char *delay = text_after(body, "Project requested delay of ");
    const char *excuse = text_after(body, "Not requesting tasks: ");

    if (delay)
        note_delay(note, delay, now_usec);
    if (text_after(body, "Scheduler request completed"))
        begin_answer(note);
    else if (failure_in(body))
        json_object_set_new(note, "failure", json_text(failure_in(body)));
    else if (excuse || text_after(body, "Requesting new tasks"))
        json_object_set_new(note, "excuse", json_text(excuse));
    else if (is_clients_own(body))
        json_object_del(note, "listening");
    else if (json_get_flag(note, "listening") && strcasestr(body, "account key"))
        json_object_set_new(note, "refused", json_true());
    else if (json_get_flag(note, "listening"))
        add_advice(note, text_after(body, "Message from server: ") ?: body);
}

void server_messages_read(json_t *notes, const struct xml *messages, uint64_t now_usec)
{
    XML_FOREACH(message, messages, "msg")
        read_message(json_ensure_object(notes, xml_text(message, "project")),
                     xml_text(message, "body"), now_usec);
}

/* Messages bear a project's address until its name is known. */
struct server_messages server_messages_of(const json_t *notes, const struct xml *project)
{
    const json_t *note = json_object_get(notes, state_project_name(project))
                             ?: json_object_get(notes, xml_text(project, "master_url"));

    return (struct server_messages){
        .has_answered = json_get_flag(note, "answered"),
        .is_refused = json_get_flag(note, "refused"),
        .failure = json_get_text(note, "failure"),
        .advice = json_get_text(note, "advice"),
        .excuse = json_get_text(note, "excuse"),
        .not_before_usec = (uint64_t)json_integer_value(json_object_get(note, "not_before_usec")),
    };
}
