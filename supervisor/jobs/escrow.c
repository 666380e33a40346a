/* Holding unchecked work. */
#include "jobs/escrow.h"

#include "base/alloc.h"
#include "base/text.h"

static void forget_checkpoints(struct escrow *escrow)
{
    json_decref(TAKE(escrow->checked));
    json_decref(TAKE(escrow->unchecked));
}

/* A worker passes a test before it asks for work, which vouches for its device's earlier work. */
json_t *escrow_begin_unit(struct escrow *escrow, const json_t *stored)
{
    const json_t *mark = json_object_get(stored, "unchecked");

    forget_checkpoints(escrow);
    if (mark && !text_same(json_get_text(mark, "by"), escrow->stamp))
        stored = json_object_get(mark, "after");
    if (json_is_object(stored))
        escrow->checked = json_deep_copy(stored);
    json_object_del(escrow->checked, "unchecked");
    return escrow->checked;
}

json_t *escrow_add_checkpoint(struct escrow *escrow, json_t *checkpoint, bool is_checked)
{
    json_t *stored = json_copy(checkpoint);

    json_object_del(stored, "unchecked");
    if (is_checked) {
        forget_checkpoints(escrow);
        escrow->checked = json_incref(stored);
        return stored;
    }
    json_decref(escrow->unchecked);
    escrow->unchecked = json_incref(checkpoint);
    json_object_set_new(stored, "unchecked",
                        json_pack("{s:s, s:O?}", "by", escrow->stamp, "after", escrow->checked));
    return stored;
}

void escrow_add_result(struct escrow *escrow, void *unit, json_t *entry)
{
    forget_checkpoints(escrow);
    *ARRAY_APPEND(escrow->results, escrow->n_results) = (struct escrow_result){unit, entry};
}

void escrow_hand_over(struct escrow *escrow, escrow_handler handler, void *userdata)
{
    for (size_t i = 0; i < escrow->n_results; i++) {
        handler(escrow->results[i].unit, escrow->results[i].entry, userdata);
        json_decref(escrow->results[i].entry);
    }
    free(TAKE(escrow->results));
    escrow->n_results = 0;
}

void escrow_clear(struct escrow *escrow)
{
    forget_checkpoints(escrow);
    free(TAKE(escrow->stamp));
}
