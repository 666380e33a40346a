/*
 * For libFuzzer: any bytes as a profile, planned on made-up rigs. Each form feed starts another
 * profile, which is planned as a reload of the one before.
 */
#include "lib/base/alloc.h"
#include "lib/base/encoding.h"
#include "lib/base/text.h"
#include "supervisor/kinds/boinc/kind.h"
#include "supervisor/kinds/command/kind.h"
#include "supervisor/kinds/kernel/kind.h"
#include "tests/fuzz/support/fuzz.h"
#include "tests/unit/planning/promises.h"
#include "tests/unit/planning/rigs.h"

#define FOLDER "/nonexistent"
#define SLOTS_CHECKED_MAX 48

static const struct shape shapes[] = {
    {.n_cores = 2, .n_gpus = 5},
    {.n_cores = 12, .n_threads = 2, .n_nodes = 2, .n_efficient = 3, .n_gpus = 3},
};

static void check_problems(const struct problems *problems, struct piece text)
{
    CLEANUP(json_decrefp) json_t *list = problems_to_json(problems);
    const json_t *problem;
    size_t i;

    CHECK(json_array_size(list) == problems->count + (problems->n_dropped > 0));
    json_array_foreach(list, i, problem) {
        CHECK(fuzz_is_printable(json_get_text(problem, "message")));
        CHECK(json_get_reading(problem, "line") <= text.size);
    }
}

/* The same text, as Windows would save it, must have the same problems. */
static void check_line_ends(struct piece text, const struct problems *expected)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(freep) char *copy = xcalloc(text.size, 2);
    size_t size = 0;

    for (size_t i = 0; i < text.size; i++) {
        if (text.bytes[i] == '\r' || text.bytes[i] == '\0')
            return;
        if (text.bytes[i] == '\n')
            copy[size++] = '\r';
        copy[size++] = text.bytes[i];
    }
    if (encoding_wide_name(copy, size))
        return;
    profile_free(profile_salvage(copy, size, FOLDER, &problems));

    CLEANUP(json_decrefp) json_t *found = problems_to_json(&problems);
    CLEANUP(json_decrefp) json_t *wanted = problems_to_json(expected);
    CHECK(json_equal(found, wanted));
}

static void check_job(const struct job *job)
{
    const struct command_job *command = command_job_of(job);
    const struct kernel_job *kernel = kernel_job_of(job);
    const struct boinc_job *boinc = boinc_job_of(job);

    CHECK(*job->name && *job->name != '.' && !strchr(job->name, '/'));
    CHECK(!command || (command->command && *command->command[0]));
    CHECK(!kernel || kernel->kernel);
    CHECK(!boinc || (boinc->projects && boinc->account_keys));
    CHECK(job->fallback != job);
    CHECK(job->watch.stall_timeout_usec > 0 && job->watch.max_failures > 0);
}

/* Drop-ins are files, and have a target of their own. */
static bool has_dropins(struct piece text)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(document_freep)
    struct document *document = document_read(text.bytes, text.size, &problems);

    return document_find(document, "rig", "kernels");
}

static struct profile *read_profile(struct piece text)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    struct profile *profile = NULL;
    int r = profile_parse(text.bytes, text.size, FOLDER, &profile, &problems);

    CHECK((r < 0) == (problems.n_errors > 0));
    check_problems(&problems, text);
    check_line_ends(text, &problems);
    for (size_t i = 0; profile && i < profile->n_jobs; i++)
        check_job(&profile->jobs[i]);
    return profile;
}

/* NULL if it is refused, or is too large to check quickly. */
static struct plan *plan_after(const struct profile *profile, const struct rig *rig,
                               const json_t *memory)
{
    CLEANUP(problems_clear) struct problems problems = {0};
    CLEANUP(plan_freep) struct plan *plan = NULL;
    int r = plan_build(profile, rig, memory, NULL, &plan, &problems);

    CHECK((r < 0) == (problems.n_errors > 0));
    if (r < 0 || plan->n_slots > SLOTS_CHECKED_MAX)
        return NULL;

    const char *broken = promises_find_broken(profile, rig, plan);
    if (broken)
        fuzz_fail(__FILE__, __LINE__, broken);
    for (size_t i = 0; i < plan->n_slots; i++)
        CHECK(!plan->slots[i].waiting || problems.count > 0);
    return TAKE(plan);
}

/* The supervisor plans again whenever anything happens, and that must move nothing. */
static void check_stays(const struct profile *profile, const struct rig *rig,
                        const struct plan *plan)
{
    CLEANUP(plan_freep) struct plan *again = plan_after(profile, rig, plan->memory);

    CHECK(again && again->n_slots == plan->n_slots);
    for (size_t i = 0; i < plan->n_slots; i++) {
        const struct slot_plan *before = &plan->slots[i];
        const struct slot_plan *now = &again->slots[i];

        CHECK(text_equal(before->id, now->id) && pci_equal(before->gpu, now->gpu));
        CHECK(before->borrower_number == now->borrower_number);
        CHECK(cpuset_equal(&before->cpus, &now->cpus));
    }
}

static void reload(const struct profile *profile, struct shape shape, json_t **memory)
{
    CLEANUP(rig_freep) struct rig *rig = make_rig(shape);

    rig->gpus[2].absence = xstrdup("gone");

    CLEANUP(plan_freep) struct plan *plan = plan_after(profile, rig, *memory);
    if (!plan)
        return;
    fuzz_accepted();
    check_stays(profile, rig, plan);
    json_decref(*memory);
    *memory = plan_memory(plan);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    json_t *memories[ARRAY_SIZE(shapes)] = {0};

    for (struct piece rest = {(const char *)bytes, size}, text; fuzz_cut(&rest, '\f', &text);) {
        CLEANUP(profile_freep) struct profile *profile =
            has_dropins(text) ? NULL : read_profile(text);

        for (size_t i = 0; profile && i < ARRAY_SIZE(shapes); i++)
            reload(profile, shapes[i], &memories[i]);
    }
    for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
        json_decref(memories[i]);
    return 0;
}
