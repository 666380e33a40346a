/* What all kinds of runner share. */
#include "supervisor/slots/runner.h"

const struct runner_type *runner_type_of(enum job_kind kind)
{
    switch (kind) {
    case JOB_COMMAND:
        break;
    case JOB_KERNEL:
        return &kernel_runner_type;
    case JOB_BOINC:
        return &boinc_runner_type;
    }
    return &command_runner_type;
}

void runner_observe(struct runner *runner, struct progress_sample sample, uint64_t now_usec)
{
    if (progress_observe(&runner->progress, sample, runner->launch->rules.min_rate, now_usec))
        runner->report(EVENT_ADVANCED, NULL, runner->userdata);
}
