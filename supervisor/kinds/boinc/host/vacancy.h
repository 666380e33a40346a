/* Why a seat is empty, in plain words. Pure. */
#pragma once

#include "lib/boinc/xml.h"
#include "supervisor/kinds/boinc/host/order.h"

/* For a project's name. */
#define VACANCY_REFUSAL \
    "%s refuses the account key; copy \"account_key\" again from your account's page there"

/* In order of hope. A seat's is the best of its projects'. */
enum vacancy_kind {
    VACANCY_FAULT, /* It will last until the owner does something. */
    VACANCY_LULL,
    VACANCY_PENDING, /* Work may well be on its way. */
};

struct vacancy {
    char *reason; /* Allocated. */
    enum vacancy_kind kind;
};

/* `place` is a seat's card, and `notes` is as news_read() left it. */
struct vacancy vacancy_explain(const struct order *order, int place, const struct xml *state,
                               const json_t *notes);
