/* Quarantining a card. */
#include "supervisor/health/trust.h"

#include "lib/base/text.h"

void trust_note_failure(struct trust *trust, const char *job, const struct task_state *state,
                        uint64_t now_usec)
{
    bool keeps_failing = state->failures >= 2 || state->phase == TASK_QUARANTINED;

    if (!keeps_failing || trust->is_quarantined)
        return;
    if (trust->has_suspect && trust->suspect != text_hash(job)) {
        trust->is_quarantined = true;
        trust->retry_usec = now_usec + QUARANTINE_USEC;
        return;
    }
    trust->has_suspect = true;
    trust->suspect = text_hash(job);
}

void trust_restore(struct trust *trust)
{
    *trust = (struct trust){0};
}

void trust_step(struct trust *trust, uint64_t now_usec)
{
    if (trust->is_quarantined && now_usec >= trust->retry_usec)
        trust_restore(trust);
}
