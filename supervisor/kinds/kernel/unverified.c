/* Holding work that no self-test has followed. */
#include "supervisor/kinds/kernel/unverified.h"

#include "lib/base/alloc.h"

void unverified_add(struct unverified_results *results, void *unit, json_t *entry)
{
    *ARRAY_APPEND(results->items, results->count) = (struct unverified_result){unit, entry};
}

void unverified_hand_over(struct unverified_results *results, unverified_handler handler,
                          void *userdata)
{
    for (size_t i = 0; i < results->count; i++) {
        handler(results->items[i].unit, results->items[i].entry, userdata);
        json_decref(results->items[i].entry);
    }
    free(TAKE(results->items));
    results->count = 0;
}

json_t *unverified_strip_checkpoint(const json_t *stored)
{
    const json_t *mark = json_object_get(stored, "unchecked");
    json_t *verified = mark ? json_object_get(mark, "after") : (json_t *)stored;

    return json_is_object(verified) ? verified : NULL;
}
