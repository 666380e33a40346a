/* Usage: plan-timer PROFILE HARDWARE. Prints the slots, and the CPU seconds of two plans. */
#include <stdio.h>
#include <time.h>

#include "supervisor/plan/plan.h"

/* The first plan has no past. The second has the first's memory, as at a reload. */
static int time_plans(const struct profile *profile, const struct rig *rig,
                      struct problems *problems)
{
    CLEANUP(json_decrefp) json_t *memory = NULL;

    for (int round = 0; round < 2; round++) {
        CLEANUP(plan_freep) struct plan *plan = NULL;
        clock_t start = clock();

        if (plan_build(profile, rig, memory, NULL, &plan, problems) < 0)
            return EXIT_FAILURE;
        json_decref(memory);
        memory = plan_memory(plan);
        printf("%zu %f\n", plan->n_slots, (double)(clock() - start) / CLOCKS_PER_SEC);
    }
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    CLEANUP(json_decrefp) json_t *description = argc == 3 ? json_load_file(argv[2], 0, NULL) : NULL;
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(profile_freep) struct profile *profile = NULL;
    CLEANUP(rig_freep) struct rig *rig = NULL;
    CLEANUP(freep) char *bytes = NULL;
    size_t size;

    if (!description || rig_from_json(description, &rig, NULL) < 0 ||
        profile_read(argv[1], &bytes, &size, &problems) < 0 ||
        profile_parse(bytes, size, "/", &profile, &problems) < 0)
        return EXIT_FAILURE;
    return time_plans(profile, rig, &problems);
}
