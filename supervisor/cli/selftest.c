/* `crunchbox selftest`: each kernel's known answers, on each device and back end. */

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "lib/base/progress_bar.h"
#include "lib/base/strv.h"
#include "lib/base/table.h"
#include "lib/base/text.h"
#include "supervisor/cli/testbed.h"

#define DEADLINE_SECONDS 300

struct exam {
    struct testbed testbed;
    struct progress_bar bar;
    json_t *tests;
    struct table *table;
    unsigned n_passed;
    unsigned n_failed;
};

static json_t *ask_worker(struct testbed *testbed, const struct testbed_device *device,
                          const char *kernel, const char *backend)
{
    uint64_t deadline_usec = clock_now_usec() + (uint64_t)(testbed->seconds * USEC_PER_SEC);

    if (device->absence)
        return json_pack("{s:s, s:o}", "type", "error", "message", json_text(device->absence));

    struct dialogue *worker =
        testbed_start(testbed, device, "trial", kernel, backend, "--thorough");
    json_t *answer = dialogue_next(worker, deadline_usec);
    if (testbed_end(testbed) < 0)
        log_warning("a worker on %s has outlived SIGKILL; reboot needed", device->label);
    return answer;
}

static void add_test(struct exam *exam, const struct testbed_device *device, const char *kernel,
                     const char *backend, const json_t *answer, bool may_skip)
{
    static const char *const copied[] = {"device", "driver", "answers", "seconds", "message"};
    const char *type = json_get_text(answer, "type");
    const char *state = text_same(type, "passed") || text_same(type, "wrong") ? type : "failed";
    json_t *test = testbed_new_entry(device, kernel);

    if (may_skip && text_same(type, "absent"))
        state = "skipped";
    exam->n_passed += text_equal(state, "passed");
    exam->n_failed += text_equal(state, "wrong") || text_equal(state, "failed");

    json_object_set_new(test, "backend", json_string(backend));
    json_object_set_new(test, "state", json_string(state));
    json_object_set_new(test, "passed", json_boolean(text_equal(state, "passed")));
    for (size_t i = 0; i < ARRAY_SIZE(copied); i++)
        json_object_set(test, copied[i], json_object_get(answer, copied[i]) ?: json_null());
    json_array_append_new(exam->tests, test);

    table_cell(exam->table, "%s", kernel);
    table_cell(exam->table, "%s", device->label);
    table_cell(exam->table, "%s", backend);
    table_cell(exam->table, "%s", state);
    if (text_equal(state, "passed"))
        table_cell(exam->table, "%.0f answers in %.2f s, on %s", json_get_reading(test, "answers"),
                   json_get_reading(test, "seconds"), json_get_text(test, "device") ?: "");
    else
        table_cell(exam->table, "%s", json_get_text(test, "message") ?: "");
}

/* A back end that is not there is skipped, unless it was asked for or the device has no other. */
static void test_device(struct exam *exam, const struct testbed_device *device, const char *kernel,
                        double fraction)
{
    const char *backends[] = {device->is_card ? "cuda" : "cpu", "opencl"};
    json_t *answers[ARRAY_SIZE(backends)] = {0};
    const char *wanted = exam->testbed.backend;
    bool has_any = false;

    for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
        CLEANUP(freep) char *text = xasprintf("%s on %s, %s", kernel, device->label, backends[i]);

        if (wanted ? !text_equal(wanted, backends[i])
                   : text_equal(backends[i], "cuda") && device->vendor != VENDOR_NVIDIA)
            continue;
        progress_bar_draw(&exam->bar, fraction, text);
        answers[i] = ask_worker(&exam->testbed, device, kernel, backends[i]);
        has_any |= !text_same(json_get_text(answers[i], "type"), "absent");
    }
    for (size_t i = 0; i < ARRAY_SIZE(backends); i++) {
        if (answers[i])
            add_test(exam, device, kernel, backends[i], answers[i],
                     has_any || (!wanted && !device->is_card));
        json_decref(answers[i]);
    }
}

static void test_all(struct exam *exam)
{
    const struct testbed *testbed = &exam->testbed;
    size_t count = strv_length(testbed->kernels) * testbed->n_devices;

    for (size_t i = 0; i < count; i++)
        test_device(exam, &testbed->devices[i % testbed->n_devices],
                    testbed->kernels[i / testbed->n_devices], (double)i / (double)count);
    progress_bar_end(&exam->bar);
}

static void exam_clear(struct exam *exam)
{
    testbed_close(&exam->testbed);
    json_decref(exam->tests);
    table_free(exam->table);
}

int cli_selftest(const struct invocation *invocation)
{
    CLEANUP(exam_clear)
    struct exam exam = {
        .bar = progress_bar_start(NULL),
        .tests = json_array(),
        .table = TABLE_NEW("KERNEL", "DEVICE", "BACK END", "RESULT", "NOTE"),
    };

    int status = testbed_open(&exam.testbed, invocation, DEADLINE_SECONDS);
    if (status != EXIT_SUCCESS)
        return status;
    test_all(&exam);

    bool has_passed = exam.n_passed > 0 && exam.n_failed == 0;
    CLEANUP(json_decrefp)
    json_t *document = json_pack("{s:b, s:O}", "passed", has_passed, "tests", exam.tests);
    if (invocation->json)
        json_print(document);
    else
        table_print(exam.table, stdout);
    if (!has_passed)
        log_error("the self-test has failed: %u passed, and %u did not", exam.n_passed,
                  exam.n_failed);
    return has_passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
