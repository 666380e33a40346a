/* Printing a report of the bench. */
#include "supervisor/cli/bench_report.h"

#include <math.h>
#include <stdio.h>

#include "kernels/api/settings_text.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/cli/format.h"

/* The worker has made every text printable. */
static const char *text_of(const json_t *object, const char *key)
{
    return json_get_text(object, key) ?: "";
}

static void print_figures(const json_t *report)
{
    const char *unit = text_of(report, "rate_unit");
    double power_w = json_get_reading(report, "power_w");

    printf("  Score           %s %s\n", format_rate(json_get_reading(report, "score")).text, unit);
    if (isfinite(power_w)) {
        printf("  Power           %.0f W\n", power_w);
        printf("  Work per joule  %s %.*s\n",
               format_rate(json_get_reading(report, "work_per_joule")).text,
               (int)strcspn(unit, "/"), unit);
    }
    printf("  Back end        %s\n", text_of(report, "backend"));
    if (json_get_text(report, "driver"))
        printf("  Driver          %s\n", text_of(report, "driver"));
    if (json_get_text(report, "gpu"))
        printf("  Tasks           %.0f\n", json_get_reading(report, "tasks"));
    printf("  Cores used      %.2f\n", json_get_reading(report, "cores"));
}

static void print_classes(const json_t *classes)
{
    const json_t *class;
    size_t i;

    json_array_foreach(classes, i, class) {
        CLEANUP(freep) char *settings = settings_text(json_object_get(class, "settings"));
        double gain = json_get_reading(class, "rate") / json_get_reading(class, "default_rate") - 1;

        printf("  %-15s ", i == 0 ? "Settings" : "");
        if (json_array_size(classes) > 1)
            printf("%s: ", text_of(class, "name"));
        fputs(settings, stdout);
        if (fabs(gain) > 0)
            printf(" (%+.0f %% on the defaults)", 100 * gain);
        putchar('\n');
    }
}

static void print_trials(const json_t *report)
{
    const json_t *trials = json_object_get(report, "trials");
    const json_t *trial;
    size_t i;

    printf("  Trials          %zu in %.0f s%s\n", json_array_size(trials),
           json_get_reading(report, "seconds"),
           json_get_flag(report, "complete") ? "" : "; with more --seconds it would try more");
    json_array_foreach(trials, i, trial) {
        CLEANUP(freep) char *settings = settings_text(json_object_get(trial, "settings"));

        if (json_get_text(trial, "failure"))
            printf("  Ruled out       %s, %s: %s\n", text_of(trial, "backend"), settings,
                   text_of(trial, "failure"));
    }
}

void bench_report_print(json_t *report, const char *device_label, bool is_first)
{
    printf("%s%s on %s: %s\n", is_first ? "" : "\n", text_of(report, "kernel"), device_label,
           text_of(report, "device"));
    print_figures(report);
    print_classes(json_object_get(report, "classes"));
    print_trials(report);
    fflush(stdout);
}
