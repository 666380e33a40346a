/* Jobs with `kernel`. */
#include "supervisor/profile/kind.h"

extern const struct runner_type kernel_runner_type;

const struct job_kind kernel_kind = {
    .name = "kernel",
    .reports_progress = true,
    .is_measured = true,
    .runner = &kernel_runner_type,
};
