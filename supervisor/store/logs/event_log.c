/* Recording events. */
#include "supervisor/store/logs/event_log.h"

#include "lib/base/alloc.h"
#include "lib/base/clock.h"
#include "lib/base/log.h"
#include "supervisor/daemon/web_access/scrub.h"
#include "supervisor/store/events.h"

#define UNWRITTEN_MAX 500

static const char *severity_of(int priority)
{
    if (priority <= LOG_ERR)
        return "error";
    return priority == LOG_WARNING ? "warning" : "info";
}

void journal_add(struct journal *journal, int priority, const char *subject, const char *format,
                 ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *raw = xvasprintf(format, arguments);
    va_end(arguments);

    CLEANUP(freep) char *message = scrub_message(journal->secrets, raw, AUDIENCE_VISITOR);
    json_t *event = json_pack("{s:f, s:s, s:o, s:o}", "time", usec_to_seconds(clock_wall_usec()),
                              "severity", severity_of(priority), "subject", json_text(subject),
                              "message", json_text(message));

    log_message(priority, "%s: %s", subject, message);
    if (priority <= LOG_ERR && journal->alert)
        alert_raise(journal->alert, subject, json_get_text(event, "message"));
    if (!journal->unwritten)
        journal->unwritten = json_array();
    if (json_array_size(journal->unwritten) == UNWRITTEN_MAX)
        json_array_remove(journal->unwritten, 0);
    json_array_append_new(journal->unwritten, event);
}

int journal_flush(struct journal *journal)
{
    int r = journal->unwritten ? events_write(journal->store, journal->unwritten) : 0;

    if (r == 0)
        json_decref(TAKE(journal->unwritten));
    return r;
}

json_t *journal_read(struct journal *journal, size_t limit)
{
    size_t n_unwritten = MIN(json_array_size(journal->unwritten), limit);
    json_t *events;

    if (events_read(journal->store, (int64_t)(limit - n_unwritten), &events) < 0)
        events = json_array();
    for (size_t i = json_array_size(journal->unwritten) - n_unwritten;
         i < json_array_size(journal->unwritten); i++)
        json_array_append(events, json_array_get(journal->unwritten, i));
    return events;
}

void journal_clear(struct journal *journal)
{
    journal_flush(journal);
    json_decref(TAKE(journal->unwritten));
    alert_free(TAKE(journal->alert));
}
