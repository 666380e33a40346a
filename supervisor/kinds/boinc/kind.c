/* Jobs with `boinc`. */
#include "supervisor/profile/kind.h"

extern const struct runner_type boinc_runner_type;

const struct job_kind boinc_kind = {
    .name = "boinc",
    .reports_progress = true,
    .mixes_cards_and_cores = true,
    .client = "BOINC client",
    .runner = &boinc_runner_type,
};
