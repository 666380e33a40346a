/* Real tasks for tests. */
#include "stage.h"

#include <sys/stat.h>

#include "../support/unit.h"
#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "lib/child/proc.h"

#define OUTPUT_SIZE_MAX ((size_t)1024 * 1024)

static void on_tick(void *userdata)
{
}

void stage_open(struct stage *stage)
{
    setenv("CRUNCHBOX_CONFINEMENT", stage->has_cgroup ? "auto" : "affinity", 1);
    assert_int_equal(
        confinement_new(stage->loop, stage->folder, stage->user, &stage->confinement, NULL), 0);
}

void stage_close(struct stage *stage)
{
    while (stage->n_actors > 0) {
        struct actor *actor = stage->actors[--stage->n_actors];

        task_free(actor->task);
        free(actor->output);
        free(actor->how);
        free(actor);
    }
    confinement_free(TAKE(stage->confinement));
}

static void open_in_new_folder(struct stage *stage)
{
    free(stage->folder);
    stage->folder = xasprintf("%s/%s", unit_folder(), stage->has_cgroup ? "cgroup" : "affinity");
    assert_int_equal(mkdir(stage->folder, 0755), 0);
    assert_int_equal(chmod(stage->folder, 0755), 0);
    assert_int_equal(chmod(unit_folder(), 0755), 0);
    stage_open(stage);
}

struct stage *stage_first(const char *user_name)
{
    if (user_name && geteuid() != 0)
        unit_skip("running tasks as another user needs root");

    struct stage *stage = NEW(struct stage);
    if (user_name)
        assert_int_equal(user_find(user_name, &stage->user), 0);
    assert_int_equal(loop_new(&stage->loop), 0);
    stage->tick = timer_new(stage->loop, on_tick, NULL);
    open_in_new_folder(stage);
    return stage;
}

static void stage_free(struct stage *stage)
{
    stage_close(stage);
    timer_free(stage->tick);
    loop_free(stage->loop);
    user_free(stage->user);
    free(stage->folder);
    free(stage);
}

struct stage *stage_next(struct stage *stage)
{
    if (stage->has_cgroup) {
        stage_free(stage);
        return NULL;
    }
    stage_close(stage);
    stage->has_cgroup = true;
    open_in_new_folder(stage);

    json_t *level = confinement_to_json(stage->confinement);
    bool got_cgroup = text_equal(json_get_text(level, "level"), "cgroup");
    json_decref(level);
    if (got_cgroup)
        return stage;
    stage_free(stage);
    unit_skip("passed without cgroups, and none is ours to try it in");
    return NULL;
}

static void on_started(void *userdata)
{
    struct actor *actor = userdata;

    assert_false(actor->started || actor->how);
    actor->started = true;
}

static void on_output(const char *bytes, size_t size, void *userdata)
{
    struct actor *actor = userdata;

    assert_false(actor->gone);
    if (actor->output_size + size < OUTPUT_SIZE_MAX)
        memcpy(actor->output + actor->output_size, bytes, size);
    actor->output_size += size;
}

static void on_exited(bool success, const char *how, void *userdata)
{
    struct actor *actor = userdata;

    assert_null(actor->how);
    actor->success = success;
    actor->how = xstrdup(how);
}

static void on_gone(void *userdata)
{
    struct actor *actor = userdata;

    assert_true(actor->how && !actor->gone);
    actor->gone = true;
}

int stage_try(struct stage *stage, struct task_spec spec, struct actor **ret, char **error)
{
    static const struct task_handlers handlers = {on_started, on_output, on_exited, on_gone};
    static char *const environment[] = {"PATH=/usr/bin:/bin", NULL};
    struct actor *actor = NEW(struct actor);

    assert_true(stage->n_actors < ARRAY_SIZE(stage->actors));
    stage->actors[stage->n_actors++] = actor;
    actor->output = xcalloc(OUTPUT_SIZE_MAX, 1);
    spec.name = spec.name ? spec.name : "job/0";
    spec.directory = spec.directory ? spec.directory : stage->folder;
    spec.environment = spec.environment ? spec.environment : environment;
    spec.channel_fd = spec.channel_fd > 0 ? spec.channel_fd : -1;
    *ret = actor;
    return task_start(stage->confinement, &spec, &handlers, actor, &actor->task, error);
}

struct actor *stage_start(struct stage *stage, struct task_spec spec)
{
    struct actor *actor;

    assert_int_equal(stage_try(stage, spec, &actor, NULL), 0);
    return actor;
}

struct actor *stage_play(struct stage *stage, char *const *argv)
{
    struct actor *actor = stage_start(stage, (struct task_spec){.argv = argv});

    AWAIT(stage, actor->gone);
    return actor;
}

void stage_turn(struct stage *stage, uint64_t deadline_usec, const char *awaited)
{
    if (clock_now_usec() > deadline_usec) {
        for (size_t i = 0; i < stage->n_actors; i++)
            print_error("task %zu wrote: %.2000s\n", i, stage->actors[i]->output);
        fail_msg("waited in vain for %s, %s cgroups", awaited,
                 stage->has_cgroup ? "with" : "without");
    }
    timer_set_after(stage->tick, 10 * USEC_PER_MSEC);
    assert_true(sd_event_run(loop_event(stage->loop), USEC_NEVER) >= 0);
}

void stage_run_for(struct stage *stage, uint64_t usec)
{
    uint64_t end_usec = clock_now_usec() + usec;

    AWAIT(stage, clock_now_usec() >= end_usec);
}

static long number_in_whole_line(const struct actor *actor, const char *label)
{
    const char *line = strstr(actor->output, label);

    return line && strchr(line, '\n') ? (long)proc_keyed_number(line, label) : 0;
}

long stage_await_number(struct stage *stage, const struct actor *actor, const char *label)
{
    AWAIT(stage, number_in_whole_line(actor, label) > 0);
    return number_in_whole_line(actor, label);
}
