/* The client tells of a wrong key or a server's advice only in its messages. */
#include "boinc/host/vacancy.h"

#include <strings.h>

#include "base/alloc.h"
#include "base/text.h"
#include "boinc/host/state.h"

#define ADVICE_SIZE_MAX 300

/* The client's own lines about a project. A server's come between its reply and the next of them.
 */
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

static void read_message(json_t *news, const char *project, const char *body)
{
    json_t *note = json_object_get(news, project);
    const char *failure = text_after(body, "Scheduler request failed: ");

    if (text_after(body, "Scheduler request completed"))
        json_object_set_new(news, project, json_pack("{sb}", "listening", true));
    else if (failure)
        json_object_set_new(news, project, json_pack("{so}", "failure", json_text(failure)));
    else if (note && strcasestr(body, "account key"))
        json_object_set_new(note, "refused", json_true());
    else if (note && is_clients_own(body))
        json_object_del(note, "listening");
    else if (json_get_flag(note, "listening"))
        add_advice(note, text_after(body, "Message from server: ") ?: body);
}

void vacancy_read_news(json_t *news, const struct xml *messages)
{
    XML_FOREACH(message, messages, "msg")
        read_message(news, xml_text(message, "project"), xml_text(message, "body"));
}

static const json_t *note_on(const json_t *news, const struct xml *project)
{
    return json_object_get(news, state_project_name(project))
               ?: json_object_get(news, xml_text(project, "master_url"));
}

bool vacancy_key_is_refused(const json_t *news, const struct xml *project)
{
    return json_get_flag(note_on(news, project), "refused");
}

/* For a project that has nothing here and may be asked for more. */
static struct vacancy explain_server(const struct xml *project, const json_t *note, bool on_gpu)
{
    const char *name = state_project_name(project);
    const char *failure = json_get_text(note, "failure");
    const char *advice = json_get_text(note, "advice");

    if (json_get_flag(note, "refused"))
        return (struct vacancy){xasprintf("%s refuses the account key; copy \"account_key\" again "
                                          "from your account's page there",
                                          name),
                                false};
    if (failure || xml_number(project, "master_fetch_failures") > 0)
        return (struct vacancy){xasprintf("cannot reach %s (%s); check the address and the network",
                                          xml_text(project, "master_url"),
                                          failure ?: "no BOINC project answers there"),
                                false};
    if (!note)
        return (struct vacancy){xasprintf("asking %s for work", name), true};

    char *reason = xasprintf("%s has no work for %s", name, on_gpu ? "this card" : "these cores");
    if (advice)
        text_append(&reason, " (it says: %s)", advice);
    return (struct vacancy){reason, false};
}

static struct vacancy explain_project(const struct order *order, const struct xml *project,
                                      const json_t *news, bool on_gpu)
{
    struct backlog backlog = state_backlog(project, on_gpu);
    const char *name = state_project_name(project);

    if (backlog.downloading > 0)
        return (struct vacancy){xasprintf("downloading work from %s", name), true};
    if (backlog.waiting > 0)
        return (struct vacancy){
            xasprintf("BOINC has work from %s and starts none here; see this slot's log", name),
            true};
    if (!order->draining && order_find_account(order, xml_text(project, "master_url")))
        return explain_server(project, note_on(news, project), on_gpu);
    if (backlog.finished > 0)
        return (struct vacancy){xasprintf("reporting finished work to %s", name), false};
    return (struct vacancy){NULL, false};
}

static bool sees_card(const struct card *card, const struct xml *state)
{
    const char *tag = text_equal(card->type, "NVIDIA") ? "coproc_cuda"
                      : text_equal(card->type, "ATI")  ? "coproc_ati"
                                                       : "coproc_intel_gpu";

    return xml_number(xml_find(xml_find(state, "coprocs"), tag), "count") > card->device;
}

struct vacancy vacancy_explain(const struct order *order, int card, const struct xml *state,
                               const json_t *news)
{
    struct vacancy all = {0};

    if (card != NO_CARD && !sees_card(&order->cards[card], state))
        return (struct vacancy){xstrdup("BOINC does not find this card; install its vendor's CUDA "
                                        "or OpenCL driver"),
                                false};
    XML_FOREACH(project, state, "project") {
        struct vacancy one = explain_project(order, project, news, card != NO_CARD);

        if (one.reason)
            text_append(&all.reason, "%s%s", all.reason ? "; " : "", one.reason);
        all.is_pending |= one.is_pending;
        free(one.reason);
    }
    if (!all.reason)
        all.reason = xstrdup("no work is left for it");
    return all;
}
