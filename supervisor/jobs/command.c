/* The runner for any command, and the ways of telling that one is making progress. */
#include <math.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/text.h"
#include "jobs/direct.h"
#include "jobs/progress_file.h"
#include "logs/quote.h"
#include "profile/pattern.h"

/* The CPU time of a program's loading is no sign that it works. */
#define LOADING_USEC (100 * USEC_PER_MSEC)

struct command_runner {
    struct direct_runner direct;
    struct pattern *progress;
    struct pattern *idle;
    struct progress_file file;
    uint64_t started_usec;
    uint64_t signs;    /* Of life, counted where there is no better source. */
    bool has_printed;  /* Since the last poll. */
    uint64_t cpu_usec; /* At the last look; USEC_NEVER before it. */
    char *idle_reason; /* From an out-of-work line that is not yet believed. */
    uint64_t idle_due_usec;
    unsigned changes_at_idle;
};

/* What the end of a progress file says. The later line counts. */
struct file_reading {
    struct command_runner *command;
    struct progress_line line;
    bool has_sample;
    struct progress_sample sample;
    char value[64]; /* The sample's, as it was written. */
    char *idle_line;
};

static struct command_runner *command_of(void *runner)
{
    return runner;
}

static const struct watch_rules *rules_of(const struct command_runner *command)
{
    return &command->direct.runner.launch->rules;
}

static bool has_source(const struct command_runner *command)
{
    return rules_of(command)->progress || rules_of(command)->progress_file;
}

static void observe_mark(struct command_runner *command, uint64_t mark, uint64_t now_usec)
{
    runner_observe(&command->direct.runner, (struct progress_sample){mark, NAN, NAN, NAN},
                   now_usec);
}

static bool says_idle(struct command_runner *command, const char *line, size_t size)
{
    return command->idle && pattern_search(command->idle, line, size, NULL, NULL);
}

static bool find_value(struct command_runner *command, const char *line, size_t size,
                       size_t *ret_start, size_t *ret_end)
{
    return command->progress && pattern_search(command->progress, line, size, ret_start, ret_end);
}

/* Believes an out-of-work line that no progress has followed for idle_wait. */
static void settle_idle(struct command_runner *command, uint64_t now_usec)
{
    struct runner *runner = &command->direct.runner;

    if (has_source(command) && runner->progress.changes != command->changes_at_idle)
        text_replace(&command->idle_reason, NULL);
    if (!command->idle_reason || now_usec < command->idle_due_usec)
        return;

    CLEANUP(freep) char *reason = TAKE(command->idle_reason);
    runner->report(EVENT_OUT_OF_WORK, reason, runner->userdata);
}

static void note_idle(struct command_runner *command, const char *line, size_t size)
{
    CLEANUP(freep) char *quote =
        quote_new(command->direct.runner.services->secrets, ": it said", line, MIN(size, 160));
    uint64_t now_usec = clock_now_usec();

    settle_idle(command, now_usec);
    if (!command->idle_reason) {
        command->idle_reason = xasprintf("out of work%s", quote);
        command->idle_due_usec = usec_add(now_usec, rules_of(command)->idle_wait_usec);
        command->changes_at_idle = command->direct.runner.progress.changes;
    }
    settle_idle(command, now_usec);
}

static void on_output(struct direct_runner *direct)
{
    struct command_runner *command = command_of(direct);

    command->has_printed = true;
    if (!has_source(command))
        observe_mark(command, ++command->signs, clock_now_usec());
}

/* Programs colour what they write to a terminal, and owners write patterns from the plain log. */
static void on_line(struct direct_runner *direct, const char *raw, size_t raw_size)
{
    struct command_runner *command = command_of(direct);
    char line[LINE_SIZE_MAX];
    size_t size = text_drop_colours(raw, raw_size, line);
    size_t start;
    size_t end;

    if (says_idle(command, line, size))
        note_idle(command, line, size);
    else if (!rules_of(command)->progress_file && find_value(command, line, size, &start, &end))
        runner_observe(&direct->runner, progress_read(line, size, start, end), clock_now_usec());
}

/* A buffered log ends anywhere, and the first part of the same old value is not a new one. */
static bool may_be_cut(const struct file_reading *reading, const char *value, size_t size)
{
    return reading->line.is_unfinished && size < strlen(reading->value) &&
           memcmp(value, reading->value, size) == 0;
}

static void on_file_line(const char *raw, size_t raw_size, void *userdata)
{
    struct file_reading *reading = userdata;
    char line[LINE_SIZE_MAX];
    size_t size = text_drop_colours(raw, raw_size, line);
    size_t start;
    size_t end;

    if (reading->line.is_new && says_idle(reading->command, line, size)) {
        free(reading->idle_line);
        reading->idle_line = xstrndup(line, size);
    } else if (find_value(reading->command, line, size, &start, &end) &&
               !may_be_cut(reading, line + start, end - start)) {
        reading->has_sample = true;
        reading->sample = progress_read(line, size, start, end);
        snprintf(reading->value, sizeof(reading->value), "%.*s", (int)(end - start), line + start);
        text_replace(&reading->idle_line, NULL);
    }
}

/* The caller frees `idle_line`. */
static struct file_reading read_file(struct command_runner *command)
{
    const struct launch *launch = command->direct.runner.launch;
    CLEANUP(freep) char *path = direct_find_file(launch, launch->rules.progress_file);
    struct file_reading reading = {.command = command};
    bool is_text = command->progress || command->idle;
    bool has_changed = progress_file_look(&command->file, path, is_text ? on_file_line : NULL,
                                          &reading.line, &reading);

    if (has_changed && !command->progress) {
        reading.has_sample = true;
        reading.sample = (struct progress_sample){command->file.stamp, NAN, NAN, NAN};
    }
    return reading;
}

static void poll_file(struct command_runner *command, uint64_t now_usec)
{
    struct file_reading reading = read_file(command);

    if (reading.has_sample)
        runner_observe(&command->direct.runner, reading.sample, now_usec);
    if (reading.idle_line)
        note_idle(command, reading.idle_line, strlen(reading.idle_line));
    free(reading.idle_line);
}

static double card_load(struct command_runner *command)
{
    const struct runner *runner = &command->direct.runner;

    return monitor_gpu_readings(runner->services->monitor, runner->launch->gpu).load;
}

static bool has_used_cpu(struct command_runner *command, uint64_t now_usec)
{
    uint64_t before_usec = command->cpu_usec;

    if (now_usec < command->started_usec + LOADING_USEC)
        return false;
    command->cpu_usec = task_cpu_usec(command->direct.task);
    return command->cpu_usec > before_usec;
}

/* A hung GPU task often spins, so there CPU time proves nothing. */
static void poll_signs(struct command_runner *command, uint64_t now_usec)
{
    bool has_gpu = command->direct.runner.launch->has_gpu;

    if (!command->has_printed &&
        (has_gpu ? card_load(command) >= USAGE_BUSY_LOAD : has_used_cpu(command, now_usec)))
        observe_mark(command, ++command->signs, now_usec);
}

/* A program may say that it has no work, and then wait with the line still open. */
static void poll_open_line(struct command_runner *command)
{
    const struct lines *lines = &command->direct.lines;
    bool is_still = lines->size > 0 && !command->has_printed;
    char line[LINE_SIZE_MAX];

    command->has_printed = false;
    if (!is_still || !command->idle)
        return;

    size_t size = text_drop_colours(lines->pending, lines->size, line);
    if (says_idle(command, line, size))
        note_idle(command, line, size);
}

static void command_poll(struct runner *runner, uint64_t now_usec)
{
    if (runner->launch->rules.progress_file)
        poll_file(command_of(runner), now_usec);
    else if (!has_source(command_of(runner)))
        poll_signs(command_of(runner), now_usec);
    poll_open_line(command_of(runner));
    settle_idle(command_of(runner), now_usec);
}

/* The file may hold the task's last word on why it is leaving. */
static const char *on_exiting(struct direct_runner *direct)
{
    if (direct->runner.launch->rules.progress_file)
        poll_file(command_of(direct), clock_now_usec());
    settle_idle(command_of(direct), USEC_NEVER);
    return NULL;
}

static void compile_patterns(struct command_runner *command)
{
    pattern_free(TAKE(command->progress));
    pattern_free(TAKE(command->idle));
    if (rules_of(command)->progress)
        pattern_new(rules_of(command)->progress, &command->progress, NULL);
    if (rules_of(command)->idle)
        pattern_new(rules_of(command)->idle, &command->idle, NULL);
}

static int command_start(struct runner *runner, char **error)
{
    static const struct direct_hooks hooks = {
        .output = on_output, .line = on_line, .exiting = on_exiting};
    struct command_runner *command = command_of(runner);

    compile_patterns(command);
    command->started_usec = clock_now_usec();
    command->cpu_usec = USEC_NEVER;
    text_replace(&command->idle_reason, NULL);
    command->file = (struct progress_file){0};
    if (rules_of(command)->progress_file) {
        struct file_reading left_behind = read_file(command);

        if (left_behind.has_sample)
            progress_set_baseline(&runner->progress, left_behind.sample.mark);
        free(left_behind.idle_line);
    }
    return direct_start(&command->direct, &hooks, error);
}

static void command_update(struct runner *runner)
{
    compile_patterns(command_of(runner));
    direct_update(runner);
}

static char *command_explain_stall(struct runner *runner)
{
    const struct watch_rules *rules = &runner->launch->rules;

    if (!rules->progress_file)
        return NULL;

    CLEANUP(freep) char *path = direct_find_file(runner->launch, rules->progress_file);
    const char *obstacle = progress_file_obstacle(path, rules->progress != NULL);
    return obstacle ? xasprintf("its progress_file %s %s", path, obstacle) : NULL;
}

static const char *closeness(struct command_runner *command)
{
    if (rules_of(command)->progress)
        return "pattern";
    if (rules_of(command)->progress_file)
        return "file";
    if (!command->direct.runner.launch->has_gpu)
        return "output-and-cpu";
    return isnan(card_load(command)) ? "output" : "output-and-load";
}

static void command_describe(struct runner *runner, json_t *slot)
{
    struct command_runner *command = command_of(runner);

    direct_describe(runner, slot);
    json_object_set_new(slot, "watch", json_string(closeness(command)));
    /* Signs of life come as often as we look, which is no rate of work. */
    if (!has_source(command))
        json_object_set_new(slot, "rate", json_null());
}

static void command_clear(struct runner *runner)
{
    direct_clear(runner);
    pattern_free(command_of(runner)->progress);
    pattern_free(command_of(runner)->idle);
    free(command_of(runner)->idle_reason);
}

const struct runner_type command_runner_type = {
    .size = sizeof(struct command_runner),
    .start = command_start,
    .stop = direct_stop,
    .kill = direct_kill,
    .set_frozen = direct_set_frozen,
    .update = command_update,
    .poll = command_poll,
    .explain_stall = command_explain_stall,
    .measure = direct_measure,
    .describe = command_describe,
    .clear = command_clear,
};
