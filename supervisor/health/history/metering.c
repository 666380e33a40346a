/* What is measured, and what is worked out from it. The metrics' names are stored. */
#include "supervisor/health/history/metering.h"

#include <math.h>

#include "lib/base/text.h"

#define JOULES_PER_KWH 3.6e6

#define TEMPERATURE "temp_c"
#define POWER "power_w"
#define RATE "rate"

/* For work per kWh: a job's part of its cards' power, and its rate on those cards alone. */
#define JOB_POWER "job_power_w"
#define METERED_RATE "metered_rate"

struct sample {
    struct history *history;
    int64_t time_s;
    double seconds;
};

static void note(const struct sample *sample, const char *metric, const char *subject,
                 const char *unit, double value)
{
    if (subject && !isnan(value))
        history_add(sample->history, history_series(sample->history, metric, subject, unit),
                    sample->time_s, value, sample->seconds);
}

static void add_to(json_t *totals, const char *name, double value)
{
    if (name && isfinite(value))
        json_object_set_new(totals, name,
                            json_real(json_number_value(json_object_get(totals, name)) + value));
}

static bool is_running(const json_t *slot)
{
    return text_same(json_get_text(slot, "state"), "running");
}

/* Maps the address of each card that has a power reading to the share of one running slot. */
static json_t *power_shares(const json_t *gpus, const json_t *slots)
{
    CLEANUP(json_decrefp) json_t *counts = json_object();
    json_t *shares = json_object();
    const json_t *item;
    size_t i;

    json_array_foreach(slots, i, item)
        add_to(counts, json_get_text(item, "gpu"), is_running(item));
    json_array_foreach(gpus, i, item) {
        const char *pci = json_get_text(item, "pci");

        add_to(shares, pci, json_get_reading(item, POWER) / json_get_reading(counts, pci));
    }
    return shares;
}

static void add_slot(json_t *totals, const json_t *slot, const json_t *shares)
{
    const char *gpu = json_get_text(slot, "gpu");
    double rate = json_get_flag(slot, "advancing") ? json_get_reading(slot, RATE) : NAN;

    add_to(totals, RATE, rate);
    if (!isnan(rate))
        json_object_set(totals, "unit", json_object_get(slot, "rate_unit"));
    if (gpu && json_object_get(shares, gpu)) {
        add_to(totals, JOB_POWER, json_get_reading(shares, gpu));
        add_to(totals, METERED_RATE, rate);
    }
}

static json_t *totals_of(json_t *jobs, const char *name)
{
    if (!json_object_get(jobs, name))
        json_object_set_new(jobs, name, json_object());
    return json_object_get(jobs, name);
}

static void sample_jobs(const struct sample *sample, const json_t *gpus, const json_t *slots)
{
    CLEANUP(json_decrefp) json_t *shares = power_shares(gpus, slots);
    CLEANUP(json_decrefp) json_t *jobs = json_object();
    const char *name;
    json_t *item;
    size_t i;

    json_array_foreach(slots, i, item) {
        json_t *totals = totals_of(jobs, json_get_text(item, "job"));
        const char *borrower = json_get_text(item, "lent_to");

        if (is_running(item))
            add_slot(borrower ? totals_of(jobs, borrower) : totals, item, shares);
    }
    json_object_foreach(jobs, name, item) {
        /* A job that has had a rate and now has none is doing nothing, and the chart must say so.
         */
        if (history_find(sample->history, RATE, name))
            add_to(item, RATE, 0);
        note(sample, RATE, name, json_get_text(item, "unit"), json_get_reading(item, RATE));
        note(sample, JOB_POWER, name, NULL, json_get_reading(item, JOB_POWER));
        note(sample, METERED_RATE, name, NULL, json_get_reading(item, METERED_RATE));
    }
}

void metering_sample(struct history *history, const json_t *status, int64_t time_s, double seconds)
{
    const struct sample sample = {history, time_s, seconds};
    const json_t *gpus = json_object_get(status, "gpus");
    const json_t *gpu;
    size_t i;

    json_array_foreach(gpus, i, gpu) {
        const char *pci = json_get_text(gpu, "pci");

        note(&sample, TEMPERATURE, pci, NULL, json_get_reading(gpu, TEMPERATURE));
        note(&sample, POWER, pci, NULL, json_get_reading(gpu, POWER));
    }
    note(&sample, TEMPERATURE, "cpu", NULL,
         json_get_reading(json_object_get(status, "rig"), "cpu_temp_c"));
    sample_jobs(&sample, gpus, json_object_get(status, "slots"));
}

struct window {
    const struct history *history;
    enum span span;
    int64_t n_points;
    int64_t step_s;
    int64_t first_s;
};

static struct integral integral_at(const struct window *window, const struct series *series,
                                   int64_t n)
{
    int point = history_point(window->history, window->span, window->first_s + n * window->step_s);

    return series && point >= 0 ? series->points[window->span][point] : (struct integral){0};
}

/* NaN if it was never measured in the window. */
static double total_of(const struct window *window, const char *metric, const char *subject)
{
    const struct series *series = history_find(window->history, metric, subject);
    struct integral total = {0};

    for (int64_t n = 0; n < window->n_points; n++) {
        struct integral part = integral_at(window, series, n);

        total.sum += part.sum;
        total.seconds += part.seconds;
    }
    return total.seconds > 0 ? total.sum : NAN;
}

/* Four digits are more than a chart shows, and keep the answer small. */
static json_t *rounded_mean(struct integral integral)
{
    double mean = integral.sum / integral.seconds;
    double scale = mean == 0 ? 1 : pow(10, floor(log10(fabs(mean))) - 3);

    return json_reading(round(mean / scale) * scale);
}

static json_t *chart_of(const struct window *window, const struct series *series)
{
    json_t *values = json_array();

    for (int64_t n = 0; n < window->n_points; n++)
        json_array_append_new(values, rounded_mean(integral_at(window, series, n)));
    return json_pack("{s:s, s:s, s:s?, s:o}", "metric", series->metric, "subject", series->subject,
                     "unit", series->unit, "values", values);
}

static json_t *account_of(const struct window *window, const char *job)
{
    const struct series *rate = history_find(window->history, RATE, job);
    double energy_kwh = total_of(window, JOB_POWER, job) / JOULES_PER_KWH;

    return json_pack("{s:s, s:s?, s:o, s:o, s:o}", "job", job, "rate_unit",
                     rate ? rate->unit : NULL, "work", json_reading(total_of(window, RATE, job)),
                     "energy_kwh", json_reading(energy_kwh), "work_per_kwh",
                     json_reading(total_of(window, METERED_RATE, job) / energy_kwh));
}

static void report_series(json_t *report, const struct window *window, const struct series *series)
{
    const char *metric = series->metric;
    double total = total_of(window, metric, series->subject);
    bool has_rate = !isnan(total_of(window, RATE, series->subject));

    if (isnan(total))
        return;
    if (text_equal(metric, POWER))
        add_to(report, "energy_kwh", total / JOULES_PER_KWH);
    if (text_equal(metric, POWER) || text_equal(metric, TEMPERATURE) || text_equal(metric, RATE))
        json_array_append_new(json_object_get(report, "series"), chart_of(window, series));
    if (text_equal(metric, has_rate ? RATE : JOB_POWER))
        json_array_append_new(json_object_get(report, "jobs"), account_of(window, series->subject));
}

json_t *metering_report(const struct history *history, enum span span, int64_t now_s)
{
    const struct span_shape *shape = &span_shapes[span];
    const struct window window = {history, span, shape->n_points, shape->step_s,
                                  (now_s / shape->step_s - shape->n_points + 1) * shape->step_s};
    json_t *times = json_array();
    json_t *report =
        json_pack("{s:s, s:I, s:o, s:[], s:n, s:[]}", "span", shape->name, "step_s",
                  (json_int_t)shape->step_s, "times", times, "series", "energy_kwh", "jobs");

    for (int64_t n = 0; n < window.n_points; n++)
        json_array_append_new(times, json_integer(window.first_s + n * window.step_s));
    for (size_t i = 0; i < history->n_series; i++)
        report_series(report, &window, history->series[i]);
    return report;
}
