/* Why a seat is empty, in plain words. Pure. */
#pragma once

#include "boinc/host/order.h"
#include "boinc/xml/xml.h"

/* `news` is an object. Notes what an answer to get_messages tells of each project's server. */
void vacancy_read_news(json_t *news, const struct xml *messages);

struct vacancy {
    char *reason;    /* Allocated. */
    bool is_pending; /* Work may well be on its way. */
};

struct vacancy vacancy_explain(const struct order *order, int card, const struct xml *state,
                               const json_t *news);

/* Whether the project's server has refused the account key. */
bool vacancy_key_is_refused(const json_t *news, const struct xml *project);
