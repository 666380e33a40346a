/* Events: each goes to standard error at once and to the store soon, and a serious one is an alert.
 */
#pragma once

#include <syslog.h>

#include "supervisor/store/logs/secrets.h"
#include "supervisor/store/store.h"

/* Zero-initialise it but for `store` and `secrets`. */
struct event_log {
    struct store *store;
    const struct secrets *secrets;
    /* May be NULL. Gets each serious one. */
    void (*alert)(const char *subject, const char *message, void *userdata);
    void *userdata;
    json_t *unwritten;
};

/*
 * `priority` is syslog's; LOG_ERR and worse are serious. `subject` is a slot, a card or "rig".
 * Events leave the rig, so the message loses its secrets and what it quotes from a program.
 */
void event_log_add(struct event_log *event_log, int priority, const char *subject,
                   const char *format, ...) PRINTF(4, 5);

int event_log_flush(struct event_log *event_log);

/* A new array of the newest `limit`, oldest first, those that the disk has refused included. */
json_t *event_log_read(struct event_log *event_log, size_t limit);

void event_log_clear(struct event_log *event_log);
