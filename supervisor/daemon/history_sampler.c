/* Sampling the status into the history. */
#include "supervisor/daemon/history_sampler.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"
#include "supervisor/daemon/status.h"
#include "supervisor/health/history/archive.h"
#include "supervisor/health/history/metering.h"

#define SAMPLE_USEC (5 * USEC_PER_SEC)
#define SAVE_USEC (15 * USEC_PER_MIN)

/* One reading says nothing of a longer time, in which the supervisor stood still. */
#define CREDIT_MAX_USEC (3 * SAMPLE_USEC)

struct recorder {
    struct supervisor *supervisor;
    uint64_t sampled_usec;
    uint64_t saved_usec;
    unsigned generation; /* The store's, when the history was last in step with it. 0: never. */
    struct history history;
};

static int64_t wall_seconds(void)
{
    return (int64_t)(clock_wall_usec() / USEC_PER_SEC);
}

/* Another database may lack what we have, or be the first that can be read. */
static void follow_store(struct recorder *recorder)
{
    struct store *store = recorder->supervisor->store;
    struct history *history = &recorder->history;

    if (recorder->generation == store_generation(store) || !store_is_readable(store))
        return;
    if (recorder->generation == 0) {
        if (archive_load(store, history) < 0)
            return;
    } else {
        for (enum span span = 0; span < N_SPANS; span++)
            for (size_t point = 0; point < HISTORY_POINTS_MAX; point++)
                history->is_unsaved[span][point] = history->starts_s[span][point] > 0;
    }
    recorder->generation = store_generation(store);
}

void recorder_tick(struct recorder *recorder, uint64_t now_usec)
{
    struct supervisor *supervisor = recorder->supervisor;

    follow_store(recorder);
    if (now_usec - recorder->sampled_usec < SAMPLE_USEC)
        return;
    if (supervisor->control) {
        CLEANUP(json_decrefp) json_t *status = status_build_readings(supervisor);

        metering_sample(&recorder->history, status, wall_seconds(),
                        usec_to_seconds(MIN(now_usec - recorder->sampled_usec, CREDIT_MAX_USEC)));
    }
    recorder->sampled_usec = now_usec;

    /* The hour's many points wait for a clean stop. What the disk refuses goes with the next. */
    if (now_usec - recorder->saved_usec >= SAVE_USEC) {
        history_prune(&recorder->history);
        archive_save(supervisor->store, &recorder->history, SPAN_DAY);
        recorder->saved_usec = now_usec;
    }
}

json_t *recorder_answer(struct supervisor *supervisor, const json_t *request)
{
    const char *name = json_get_text(request, "span") ?: span_shapes[SPAN_HOUR].name;

    for (enum span span = 0; span < N_SPANS; span++)
        if (text_equal(span_shapes[span].name, name))
            return control_success(
                metering_report(&supervisor->recorder->history, span, wall_seconds()));
    return control_failure("there is no span \"%.40s\"; ask for hour, day or month", name);
}

struct recorder *recorder_new(struct supervisor *supervisor)
{
    struct recorder *recorder = NEW(struct recorder);

    recorder->supervisor = supervisor;
    recorder->sampled_usec = clock_now_usec();
    recorder->saved_usec = recorder->sampled_usec;
    follow_store(recorder);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    follow_store(recorder);
    archive_save(recorder->supervisor->store, &recorder->history, SPAN_HOUR);
    history_clear(&recorder->history);
    free(recorder);
}
