/* Passing each call on to all attendants. */
#include "supervisor/slots/service.h"

void attendants_add(struct attendant **first, struct attendant *attendant)
{
    attendant->next = *first;
    *first = attendant;
}

void attendants_adopt(struct attendant *first, const struct plan *plan, const char *state_folder)
{
    for (struct attendant *each = first; each; each = each->next)
        if (each->type->adopt)
            each->type->adopt(each, plan, state_folder);
}

bool attendants_steer(struct attendant *first, bool is_stopping, uint64_t now_usec)
{
    bool is_changing = false;

    for (struct attendant *each = first; each; each = each->next)
        if (each->type->steer)
            is_changing |= each->type->steer(each, is_stopping, now_usec);
    return is_changing;
}

const char *attendants_objection(const struct attendant *first, const struct launch *launch)
{
    const char *objection = NULL;

    for (const struct attendant *each = first; each && !objection; each = each->next)
        if (each->type->objection)
            objection = each->type->objection(each, launch);
    return objection;
}

void attendants_tick(struct attendant *first)
{
    for (struct attendant *each = first; each; each = each->next)
        if (each->type->tick)
            each->type->tick(each);
}

void attendants_retry(struct attendant *first, uint64_t now_usec)
{
    for (struct attendant *each = first; each; each = each->next)
        if (each->type->retry)
            each->type->retry(each, now_usec);
}

void attendants_describe(const struct attendant *first, json_t *status, uint64_t now_usec)
{
    for (const struct attendant *each = first; each; each = each->next)
        if (each->type->describe)
            each->type->describe(each, status, now_usec);
}

bool attendants_close(struct attendant *first)
{
    bool is_busy = false;

    for (struct attendant *each = first; each; each = each->next)
        is_busy |= each->type->close(each);
    return is_busy;
}

void attendants_free(struct attendant *first)
{
    for (struct attendant *each; (each = first);) {
        first = each->next;
        each->type->free(each);
    }
}
