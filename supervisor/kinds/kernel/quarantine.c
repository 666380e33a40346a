/* Holding a device that has answered wrongly, and testing it again. */
#include "supervisor/kinds/kernel/quarantine.h"

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "supervisor/kinds/kernel/one_shot.h"
#include "supervisor/kinds/kernel/service.h"
#include "supervisor/kinds/kernel/verdict.h"

#define TEST_TIMEOUT_USEC (10 * USEC_PER_MIN)

struct failed_device {
    char *device;
    char *reason;
    uint64_t retry_usec;
    struct one_shot *test; /* NULL between tests. */
    char *test_slot;       /* In whose stead it runs. */
};

static struct failed_device *find(const struct quarantine *quarantine, const struct slot *slot)
{
    if (quarantine->count == 0 || !slot->owner.main)
        return NULL;

    struct verdict_device device = verdict_device(slot->owner.main->launch);
    for (size_t i = 0; i < quarantine->count; i++)
        if (text_equal(quarantine->devices[i].device, device.text))
            return &quarantine->devices[i];
    return NULL;
}

static void tell(struct kernel_service *kernels, const struct slot *slot, int priority,
                 const char *message)
{
    event_log_add(kernels->context->event_log, priority,
                  slot->has_gpu ? gpu_target(slot->gpu).text : slot->id, "%s", message);
}

static void hold_for_an_hour(struct kernel_service *kernels, struct failed_device *failed,
                             const struct slot *slot, const char *what, uint64_t now_usec)
{
    const struct rig *rig = monitor_rig(kernels->context->host->context.monitor);
    const struct gpu *card = slot->has_gpu ? rig_find_gpu(rig, slot->gpu) : NULL;
    CLEANUP(freep) char *target = card ? xasprintf("gpu:%u", card->index) : xstrdup(slot->id);
    CLEANUP(freep) char *name = card ? xasprintf("GPU %u", card->index) : xstrdup("the CPU");

    free(failed->reason);
    failed->reason = xasprintf("%s %s; its unchecked work is done again. Check its clocks, power "
                               "and cooling. It is tested again after an hour, or on \"crunchbox "
                               "resume %s\"",
                               name, what, target);
    failed->retry_usec = now_usec + QUARANTINE_USEC;
    tell(kernels, slot, LOG_ERR, failed->reason);
}

static void admit_if_marked(struct kernel_service *kernels, const struct slot *slot,
                            uint64_t now_usec)
{
    struct quarantine *quarantine = &kernels->quarantine;
    struct verdict_device device = verdict_device(slot->owner.main->launch);
    struct selftest_subject subject;
    const char *message = selftests_accusation(&kernels->selftests, device.text, &subject);

    if (!message || find(quarantine, slot))
        return;

    CLEANUP(freep) char *what = xasprintf("gave %s", message);
    struct failed_device *failed = ARRAY_APPEND(quarantine->devices, quarantine->count);
    *failed = (struct failed_device){.device = xstrdup(device.text)};
    hold_for_an_hour(kernels, failed, slot, what, now_usec);
}

/* A test needs the device to itself, and obeys every hold but the quarantine. */
static bool may_test(const struct kernel_service *kernels, const struct slot *slot)
{
    struct holds holds = slot_holds(slot, &slot->owner, kernels->context->holds);

    if (holds.causes & ~(HOLD_BIT(HOLD_QUARANTINE) | HOLD_BIT(HOLD_SERVICE)))
        return false;
    SLOT_FOREACH_INSTANCE(instance, slot)
        if (task_exists(&instance->state))
            return false;
    return true;
}

static void start_test(struct kernel_service *kernels, struct failed_device *failed,
                       const struct slot *slot)
{
    struct selftest_subject subject = {0};
    CLEANUP(freep) char *name = xasprintf("%s+selftest", slot->id);
    CLEANUP(strv_freep) char **words = NULL;

    selftests_accusation(&kernels->selftests, failed->device, &subject);
    strv_add(&words, "trial");
    strv_add(&words, subject.kernel);
    strv_add(&words, "--thorough");
    strv_take(&words, xasprintf("--backend=%s", subject.backend ?: "auto"));
    if (slot->has_gpu && !monitor_rig(kernels->context->host->context.monitor)->simulated)
        strv_take(&words, xasprintf("--gpu=%s", failed->device));

    struct one_shot_spec spec = {
        .name = name,
        .like = slot->owner.main->launch,
        .words = words,
        .timeout_usec = TEST_TIMEOUT_USEC,
        .changed = kernels->context->host->handlers->changed,
        .userdata = kernels->context->host->userdata,
    };
    text_replace(&failed->test_slot, slot->id);
    failed->test = one_shot_start(&kernels->context->host->context, &spec);
}

static void failed_device_clear(struct failed_device *failed)
{
    one_shot_free(failed->test);
    free(failed->test_slot);
    free(failed->device);
    free(failed->reason);
}

static void release(struct kernel_service *kernels, struct failed_device *failed,
                    const struct slot *slot)
{
    struct quarantine *quarantine = &kernels->quarantine;
    struct selftest_subject subject = {0};

    selftests_accusation(&kernels->selftests, failed->device, &subject);
    subject.backend = json_get_text(failed->test->outcome, "backend");
    selftests_acquit(&kernels->selftests, failed->device);
    selftests_note_pass(&kernels->selftests, subject);
    tell(kernels, slot, LOG_INFO, "it has passed the self-test; its work goes on");
    failed_device_clear(failed);
    *failed = quarantine->devices[--quarantine->count];
}

static void end_test(struct kernel_service *kernels, struct failed_device *failed,
                     const struct slot *slot, uint64_t now_usec)
{
    const struct one_shot *test = failed->test;

    if (one_shot_ended_in(test, "passed")) {
        release(kernels, failed, slot);
        return;
    }
    /* It is due still, and begins again as soon as it may. */
    if (one_shot_ended_in(test, "interrupted")) {
        one_shot_free(TAKE(failed->test));
        return;
    }

    CLEANUP(freep)
    char *what = xasprintf("failed its self-test again: %.500s",
                           json_get_text(test->outcome, "message") ?: "");
    hold_for_an_hour(kernels, failed, slot, what, now_usec);
    one_shot_free(TAKE(failed->test));
}

static void steer_slot(struct kernel_service *kernels, const struct slot *slot, uint64_t now_usec)
{
    admit_if_marked(kernels, slot, now_usec);

    struct failed_device *failed = find(&kernels->quarantine, slot);
    if (failed && !failed->test && now_usec >= failed->retry_usec && may_test(kernels, slot))
        start_test(kernels, failed, slot);
    if (failed && failed->test && !failed->test->task)
        end_test(kernels, failed, slot, now_usec);
}

static void interrupt_if_held(const struct kernel_service *kernels, struct failed_device *failed)
{
    const struct slot *slot = slots_find(kernels->context->slots, failed->test_slot);

    if (!slot || find(&kernels->quarantine, slot) != failed || !may_test(kernels, slot))
        one_shot_end(failed->test, "interrupted", "its slot is held");
}

void quarantine_steer(struct kernel_service *kernels, uint64_t now_usec)
{
    const struct slots *slots = kernels->context->slots;

    for (size_t i = 0; i < kernels->quarantine.count; i++)
        if (kernels->quarantine.devices[i].test)
            interrupt_if_held(kernels, &kernels->quarantine.devices[i]);

    for (size_t i = 0; i < slots->count; i++)
        if (slots->items[i]->owner.main)
            steer_slot(kernels, slots->items[i], now_usec);
}

void quarantine_place_holds(const struct quarantine *quarantine, struct hold_list *holds)
{
    for (size_t i = 0; i < quarantine->count; i++) {
        const struct failed_device *failed = &quarantine->devices[i];
        struct hold_scope scope = {.reach = SCOPE_CARD};

        if (pci_parse(failed->device, &scope.gpu, NULL) < 0)
            scope = (struct hold_scope){.reach = SCOPE_SLOT, .slot = failed->device};
        hold_list_add(holds, scope,
                      (struct hold){HOLD_QUARANTINE, WANT_STOP, SLOT_QUARANTINED, failed->reason});
    }
}

void quarantine_retry(struct quarantine *quarantine, const struct slot *slot)
{
    struct failed_device *failed = find(quarantine, slot);

    if (failed)
        failed->retry_usec = 0;
}

void quarantine_follow(struct quarantine *quarantine, const struct card_moves *moves)
{
    for (size_t i = 0; i < quarantine->count; i++) {
        struct failed_device *failed = &quarantine->devices[i];
        /* No place has the device "", so the entry of a card that was replaced lies unused. */
        char *device =
            card_moves_follow_key(moves, FOLLOWS_CARD, "", failed->device) ?: xstrdup("");

        if (!text_equal(device, failed->device))
            one_shot_free(TAKE(failed->test));
        free(failed->device);
        failed->device = device;
    }
}

bool quarantine_is_stuck(const struct quarantine *quarantine)
{
    for (size_t i = 0; i < quarantine->count; i++)
        if (one_shot_is_stuck(quarantine->devices[i].test))
            return true;
    return false;
}

void quarantine_clear(struct quarantine *quarantine)
{
    for (size_t i = 0; i < quarantine->count; i++)
        failed_device_clear(&quarantine->devices[i]);
    free(quarantine->devices);
    *quarantine = (struct quarantine){0};
}
