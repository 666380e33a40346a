/* Holding a device that has answered wrongly, and testing it again. */
#include "supervisor/kinds/kernel/quarantine.h"

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/daemon/supervisor.h"
#include "supervisor/kinds/kernel/one_shot.h"
#include "supervisor/kinds/kernel/verdict.h"

#define TEST_TIMEOUT_USEC (10 * USEC_PER_MIN)

struct suspect {
    char *device;
    char *reason;
    uint64_t retry_usec;
    struct one_shot *test; /* NULL between tests. */
    char *test_slot;       /* In whose stead it runs. */
};

static struct suspect *find(const struct quarantine *quarantine, const struct slot *slot)
{
    if (quarantine->count == 0 || !slot->owner.main)
        return NULL;

    struct verdict_device device = verdict_device(slot->owner.main->launch);
    for (size_t i = 0; i < quarantine->count; i++)
        if (text_equal(quarantine->suspects[i].device, device.text))
            return &quarantine->suspects[i];
    return NULL;
}

static void tell(struct supervisor *supervisor, const struct slot *slot, int priority,
                 const char *message)
{
    event_log_add(&supervisor->event_log, priority,
                  slot->has_gpu ? gpu_target(slot->gpu).text : slot->id, "%s", message);
}

static void condemn(struct supervisor *supervisor, struct suspect *suspect, const struct slot *slot,
                    const char *what, uint64_t now_usec)
{
    const struct card *card = slot->has_gpu ? cards_find(&supervisor->cards, slot->gpu) : NULL;
    CLEANUP(freep) char *target = card ? xasprintf("gpu:%u", card->index) : xstrdup(slot->id);
    CLEANUP(freep) char *name = card ? xasprintf("GPU %u", card->index) : xstrdup("the CPU");

    free(suspect->reason);
    suspect->reason = xasprintf("%s %s; its unchecked work is done again. Check its clocks, power "
                                "and cooling. It is tested again after an hour, or on \"crunchbox "
                                "resume %s\"",
                                name, what, target);
    suspect->retry_usec = now_usec + QUARANTINE_USEC;
    tell(supervisor, slot, LOG_ERR, suspect->reason);
}

static void admit_if_accused(struct supervisor *supervisor, const struct slot *slot,
                             uint64_t now_usec)
{
    struct quarantine *quarantine = &supervisor->quarantine;
    struct verdict_device device = verdict_device(slot->owner.main->launch);
    struct selftest_subject subject;
    const char *message = selftests_accusation(&supervisor->selftests, device.text, &subject);

    if (!message || find(quarantine, slot))
        return;

    CLEANUP(freep) char *what = xasprintf("gave %s", message);
    struct suspect *suspect = ARRAY_APPEND(quarantine->suspects, quarantine->count);
    *suspect = (struct suspect){.device = xstrdup(device.text)};
    condemn(supervisor, suspect, slot, what, now_usec);
}

/* A test needs the device to itself, and obeys all that work would. */
static bool may_test(const struct supervisor *supervisor, const struct slot *slot)
{
    const struct card *card = slot->has_gpu ? cards_find(&supervisor->cards, slot->gpu) : NULL;
    const json_t *orders = settings_get(supervisor->settings, SETTING_ORDERS);
    struct gpu_target gpu_name;
    struct order_names names = slot_names(slot, &slot->owner, &gpu_name);

    if (supervisor->is_stopping || slot->waiting || slot->owner.record.directory_absence ||
        reservation_covers(&supervisor->reservation, slot) ||
        orders_want(orders, &names) != WANT_RUN)
        return false;
    if ((slot->has_gpu && (!card || card->absence || !card->plan.enabled)) ||
        cards_too_hot(&supervisor->cards, card))
        return false;
    SLOT_FOREACH_INSTANCE(instance, slot)
        if (task_exists(&instance->state))
            return false;
    return true;
}

static void start_test(struct supervisor *supervisor, struct suspect *suspect,
                       const struct slot *slot)
{
    struct selftest_subject subject = {0};
    CLEANUP(freep) char *name = xasprintf("%s+selftest", slot->id);
    CLEANUP(strv_freep) char **words = NULL;

    selftests_accusation(&supervisor->selftests, suspect->device, &subject);
    strv_add(&words, "trial");
    strv_add(&words, subject.kernel);
    strv_add(&words, "--thorough");
    strv_take(&words, xasprintf("--backend=%s", subject.backend ?: "auto"));
    if (slot->has_gpu && !monitor_rig(supervisor->cards.monitor)->simulated)
        strv_take(&words, xasprintf("--gpu=%s", suspect->device));

    struct one_shot_spec spec = {
        .name = name,
        .like = slot->owner.main->launch,
        .words = words,
        .timeout_usec = TEST_TIMEOUT_USEC,
        .changed = supervisor->host.handlers->changed,
        .userdata = supervisor,
    };
    text_replace(&suspect->test_slot, slot->id);
    suspect->test = one_shot_start(&supervisor->host.context, &spec);
}

static void suspect_clear(struct suspect *suspect)
{
    one_shot_free(suspect->test);
    free(suspect->test_slot);
    free(suspect->device);
    free(suspect->reason);
}

static void acquit(struct supervisor *supervisor, struct suspect *suspect, const struct slot *slot)
{
    struct quarantine *quarantine = &supervisor->quarantine;
    struct selftest_subject subject = {0};

    selftests_accusation(&supervisor->selftests, suspect->device, &subject);
    subject.backend = json_get_text(suspect->test->outcome, "backend");
    selftests_acquit(&supervisor->selftests, suspect->device);
    selftests_note_pass(&supervisor->selftests, subject);
    tell(supervisor, slot, LOG_INFO, "it has passed the self-test; its work goes on");
    suspect_clear(suspect);
    *suspect = quarantine->suspects[--quarantine->count];
}

static void end_test(struct supervisor *supervisor, struct suspect *suspect,
                     const struct slot *slot, uint64_t now_usec)
{
    const struct one_shot *test = suspect->test;

    if (one_shot_ended_in(test, "passed")) {
        acquit(supervisor, suspect, slot);
        return;
    }
    /* It is due still, and begins again as soon as it may. */
    if (one_shot_ended_in(test, "interrupted")) {
        one_shot_free(TAKE(suspect->test));
        return;
    }

    CLEANUP(freep)
    char *what = xasprintf("failed its self-test again: %.500s",
                           json_get_text(test->outcome, "message") ?: "");
    condemn(supervisor, suspect, slot, what, now_usec);
    one_shot_free(TAKE(suspect->test));
}

static void steer_slot(struct supervisor *supervisor, const struct slot *slot, uint64_t now_usec)
{
    admit_if_accused(supervisor, slot, now_usec);

    struct suspect *suspect = find(&supervisor->quarantine, slot);
    if (suspect && !suspect->test && now_usec >= suspect->retry_usec && may_test(supervisor, slot))
        start_test(supervisor, suspect, slot);
    if (suspect && suspect->test && !suspect->test->task)
        end_test(supervisor, suspect, slot, now_usec);
}

static void interrupt_if_held(const struct supervisor *supervisor, struct suspect *suspect)
{
    const struct slot *slot = slots_find(&supervisor->slots, suspect->test_slot);

    if (!slot || find(&supervisor->quarantine, slot) != suspect || !may_test(supervisor, slot))
        one_shot_end(suspect->test, "interrupted", "its slot is held");
}

void quarantine_steer(struct supervisor *supervisor, uint64_t now_usec)
{
    const struct slots *slots = &supervisor->slots;

    for (size_t i = 0; i < supervisor->quarantine.count; i++)
        if (supervisor->quarantine.suspects[i].test)
            interrupt_if_held(supervisor, &supervisor->quarantine.suspects[i]);

    for (size_t i = 0; i < slots->count; i++)
        if (slots->items[i]->owner.main)
            steer_slot(supervisor, slots->items[i], now_usec);

    for (size_t i = 0; i < supervisor->cards.count; i++)
        supervisor->cards.items[i].wrong_answer = NULL;
    for (size_t i = 0; i < slots->count; i++) {
        struct slot *slot = slots->items[i];
        const struct suspect *suspect = find(&supervisor->quarantine, slot);
        struct card *card = slot->has_gpu ? cards_find(&supervisor->cards, slot->gpu) : NULL;

        slot->wrong_answer = suspect ? suspect->reason : NULL;
        if (card && suspect)
            card->wrong_answer = suspect->reason;
    }
}

void quarantine_retry(struct quarantine *quarantine, const struct slot *slot)
{
    struct suspect *suspect = find(quarantine, slot);

    if (suspect)
        suspect->retry_usec = 0;
}

void quarantine_follow(struct quarantine *quarantine, const struct card_moves *moves)
{
    for (size_t i = 0; i < quarantine->count; i++) {
        struct suspect *suspect = &quarantine->suspects[i];
        /* No place has the device "", so the suspicion of a card that was replaced lies unused. */
        char *device =
            card_moves_follow_key(moves, FOLLOWS_CARD, "", suspect->device) ?: xstrdup("");

        if (!text_equal(device, suspect->device))
            one_shot_free(TAKE(suspect->test));
        free(suspect->device);
        suspect->device = device;
    }
}

bool quarantine_is_stuck(const struct quarantine *quarantine)
{
    for (size_t i = 0; i < quarantine->count; i++)
        if (one_shot_is_stuck(quarantine->suspects[i].test))
            return true;
    return false;
}

void quarantine_clear(struct quarantine *quarantine)
{
    for (size_t i = 0; i < quarantine->count; i++)
        suspect_clear(&quarantine->suspects[i]);
    free(quarantine->suspects);
    *quarantine = (struct quarantine){0};
}
