/* Recording events. */
#include "supervisor/store/logs/event_log.h"

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "supervisor/store/events.h"
#include "supervisor/store/logs/scrub.h"

#define UNWRITTEN_MAX 500

static const char *severity_of(int priority)
{
    if (priority <= LOG_ERR)
        return "error";
    return priority == LOG_WARNING ? "warning" : "info";
}

void event_log_add(struct event_log *event_log, int priority, const char *subject,
                   const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *raw = xvasprintf(format, arguments);
    va_end(arguments);

    CLEANUP(freep) char *message = scrub_message(event_log->secrets, raw, AUDIENCE_VISITOR);
    json_t *event = json_pack("{s:f, s:s, s:o, s:o}", "time", usec_to_seconds(clock_wall_usec()),
                              "severity", severity_of(priority), "subject", json_text(subject),
                              "message", json_text(message));

    log_message(priority, "%s: %s", subject, message);
    if (priority <= LOG_ERR && event_log->alert)
        event_log->alert(subject, json_get_text(event, "message"), event_log->userdata);
    if (!event_log->unwritten)
        event_log->unwritten = json_array();
    if (json_array_size(event_log->unwritten) == UNWRITTEN_MAX)
        json_array_remove(event_log->unwritten, 0);
    json_array_append_new(event_log->unwritten, event);
}

int event_log_flush(struct event_log *event_log)
{
    int r = event_log->unwritten ? events_write(event_log->store, event_log->unwritten) : 0;

    if (r == 0)
        json_decref(TAKE(event_log->unwritten));
    return r;
}

json_t *event_log_read(struct event_log *event_log, size_t limit)
{
    size_t n_unwritten = MIN(json_array_size(event_log->unwritten), limit);
    json_t *events;

    if (events_read(event_log->store, (int64_t)(limit - n_unwritten), &events) < 0)
        events = json_array();
    for (size_t i = json_array_size(event_log->unwritten) - n_unwritten;
         i < json_array_size(event_log->unwritten); i++)
        json_array_append(events, json_array_get(event_log->unwritten, i));
    return events;
}

void event_log_clear(struct event_log *event_log)
{
    event_log_flush(event_log);
    json_decref(TAKE(event_log->unwritten));
}
