/* What all kinds of runner share. */
#include "supervisor/slots/runner.h"

void runner_observe(struct runner *runner, struct progress_sample sample, uint64_t now_usec)
{
    if (progress_observe(&runner->progress, sample, runner->launch->rules.min_rate, now_usec))
        runner->report(EVENT_ADVANCED, NULL, runner->userdata);
}
