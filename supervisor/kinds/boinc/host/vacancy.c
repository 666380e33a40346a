/* Putting the client's state and its news into words. */
#include "supervisor/kinds/boinc/host/vacancy.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/kinds/boinc/host/cards.h"
#include "supervisor/kinds/boinc/host/news.h"
#include "supervisor/kinds/boinc/host/state.h"

static bool has_mark(const struct xml *project, const char *mark, const struct card *card)
{
    XML_FOREACH(item, project, mark)
        if (text_equal(item->text, card ? card->type : "CPU"))
            return true;
    return false;
}

/* NULL if its server answers. */
static const char *failure_of(const struct xml *project, const struct news *news)
{
    if (news->failure)
        return news->failure;
    if (xml_number(project, "master_fetch_failures") > 0)
        return "no BOINC project answers there";
    /* One that is down for maintenance says so. */
    if (xml_number(project, "nrpc_failures") > 0 && !news->advice)
        return "no usable answer";
    return NULL;
}

PRINTF(2, 3) static struct vacancy because(enum vacancy_kind kind, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    struct vacancy vacancy = {xvasprintf(format, arguments), kind};
    va_end(arguments);
    return vacancy;
}

/* For a project that has nothing here and may be asked for more. */
static struct vacancy explain_server(const struct xml *project, struct news news,
                                     const struct card *card)
{
    const char *name = state_project_name(project);
    const char *where = card ? "this card" : "these cores";
    const char *failure = failure_of(project, &news);

    if (news.is_refused)
        return because(VACANCY_FAULT, VACANCY_REFUSAL, name);
    /* One that has answered before will be back. */
    if (failure)
        return because(xml_number(project, "hostid") > 0 ? VACANCY_LULL : VACANCY_FAULT,
                       "cannot reach %s (%s); check the address and the network",
                       xml_text(project, "master_url"), failure);
    if (has_mark(project, "no_rsc_pref", card))
        return because(VACANCY_FAULT,
                       "your preferences at %s forbid work for %s; change them on its web site",
                       name, where);
    if (has_mark(project, "no_rsc_apps", card))
        return because(VACANCY_FAULT, "%s has no application for %s", name, where);
    if (news.excuse)
        return because(VACANCY_LULL, "BOINC does not ask %s for work (%s)", name, news.excuse);
    if (news.advice)
        return because(VACANCY_LULL, "%s has no work for %s (it says: %s)", name, where,
                       news.advice);
    if (news.has_answered)
        return because(VACANCY_LULL, "%s has no work for %s", name, where);
    return because(VACANCY_PENDING, "asking %s for work", name);
}

/* It has no reason if the project has nothing to do with the seat any more. */
static struct vacancy explain_project(const struct order *order, const struct xml *project,
                                      const json_t *notes, const struct card *card)
{
    struct backlog backlog = state_backlog(project, card);
    const char *name = state_project_name(project);

    if (backlog.downloading > 0)
        return because(VACANCY_PENDING, "downloading work from %s", name);
    if (backlog.waiting > 0 && backlog.obstacle)
        return because(VACANCY_PENDING, "work from %s is put off: %s", name, backlog.obstacle);
    if (backlog.waiting > 0)
        return because(VACANCY_PENDING,
                       "BOINC has work from %s and starts none here; see this slot's log", name);
    if (!order->draining && order_find_account(order, xml_text(project, "master_url")))
        return explain_server(project, news_of(notes, project), card);
    if (backlog.finished > 0)
        return because(VACANCY_LULL, "reporting finished work to %s", name);
    return (struct vacancy){NULL, VACANCY_FAULT};
}

/* NULL if the client can use it. */
static char *explain_card(const struct order *order, const struct card *card,
                          const struct xml *state)
{
    if (cards_are_confused(order, state, card->type))
        return xasprintf(
            "BOINC finds %d of this vendor's cards where the job has %d, and could mix "
            "them up; keep one OpenCL driver for them, and only cards that it serves",
            cards_found(state, card->type), order_count_cards(order, card->type));
    if (card_is_missed(card, state))
        return xstrdup("BOINC does not find this card; install its vendor's CUDA or OpenCL driver");
    return NULL;
}

struct vacancy vacancy_explain(const struct order *order, int place, const struct xml *state,
                               const json_t *notes)
{
    const struct card *card = place == NO_CARD ? NULL : &order->cards[place];
    struct vacancy all = {card ? explain_card(order, card, state) : NULL, VACANCY_FAULT};

    if (all.reason)
        return all;
    XML_FOREACH(project, state, "project") {
        struct vacancy one = explain_project(order, project, notes, card);

        if (one.reason)
            text_append(&all.reason, "%s%s", all.reason ? "; " : "", one.reason);
        all.kind = MAX(all.kind, one.kind);
        free(one.reason);
    }
    return all.reason ? all : because(VACANCY_LULL, "no work is left for it");
}
