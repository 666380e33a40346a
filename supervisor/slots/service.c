/* Passing each call on to all services. */
#include "supervisor/slots/service.h"

void services_add(struct service **first, struct service *service)
{
    service->next = *first;
    *first = service;
}

void services_adopt(struct service *first, const struct plan *plan, const char *state_folder)
{
    for (struct service *each = first; each; each = each->next)
        if (each->type->adopt)
            each->type->adopt(each, plan, state_folder);
}

bool services_steer(struct service *first, bool is_stopping, uint64_t now_usec)
{
    bool is_changing = false;

    for (struct service *each = first; each; each = each->next)
        if (each->type->steer)
            is_changing |= each->type->steer(each, is_stopping, now_usec);
    return is_changing;
}

const char *services_objection(const struct service *first, const struct launch *launch)
{
    const char *objection = NULL;

    for (const struct service *each = first; each && !objection; each = each->next)
        if (each->type->objection)
            objection = each->type->objection(each, launch);
    return objection;
}

void services_tick(struct service *first)
{
    for (struct service *each = first; each; each = each->next)
        if (each->type->tick)
            each->type->tick(each);
}

void services_retry(struct service *first, uint64_t now_usec)
{
    for (struct service *each = first; each; each = each->next)
        if (each->type->retry)
            each->type->retry(each, now_usec);
}

void services_describe(const struct service *first, json_t *status, uint64_t now_usec)
{
    for (const struct service *each = first; each; each = each->next)
        if (each->type->describe)
            each->type->describe(each, status, now_usec);
}

bool services_close(struct service *first)
{
    bool is_busy = false;

    for (struct service *each = first; each; each = each->next)
        is_busy |= each->type->close(each);
    return is_busy;
}

void services_free(struct service *first)
{
    for (struct service *each; (each = first);) {
        first = each->next;
        each->type->free(each);
    }
}
