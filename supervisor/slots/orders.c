/* Pauses and drains. */
#include "supervisor/slots/orders.h"

#include "lib/base/text.h"

static const char *const words[] = {
    [WANT_RUN] = "resume",
    [WANT_DRAIN] = "drain",
    [WANT_PAUSE] = "pause",
};

static enum want want_of(const json_t *order)
{
    for (size_t want = 0; want < ARRAY_SIZE(words); want++)
        if (text_same(json_get_text(order, "order"), words[want]))
            return want;
    return WANT_RUN;
}

void orders_add(json_t *orders, enum want want, const char *target)
{
    for (size_t i = json_array_size(orders); i-- > 0;)
        if (!*target || text_same(json_get_text(json_array_get(orders, i), "target"), target))
            json_array_remove(orders, i);
    json_array_append_new(orders, json_pack("{s:s, s:s}", "order", words[want], "target", target));

    /* A resume with nothing before it undoes nothing. */
    while (json_array_size(orders) > 0 && want_of(json_array_get(orders, 0)) == WANT_RUN)
        json_array_remove(orders, 0);
}

void orders_follow(json_t *orders, const struct card_moves *moves)
{
    card_moves_follow_items(moves, FOLLOWS_INDEX, orders, "target", "gpu:");
}

enum want orders_want(const json_t *orders, const struct order_names *names)
{
    for (size_t i = json_array_size(orders); i-- > 0;) {
        const json_t *order = json_array_get(orders, i);
        const char *target = json_get_text(order, "target");

        if (target && order_names_match(names, target))
            return want_of(order);
    }
    return WANT_RUN;
}

bool order_names_match(const struct order_names *names, const char *target)
{
    return !*target || text_same(names->slot, target) || text_same(names->job, target) ||
           text_same(names->borrower, target) || text_same(names->gpu, target);
}

struct gpu_target gpu_target(struct pci_address pci)
{
    struct gpu_target target;

    snprintf(target.text, sizeof(target.text), "gpu:%s", pci_text(pci).text);
    return target;
}
