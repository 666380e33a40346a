/* The output of a slot's tasks, on disk and capped. */
#pragma once

#include "lib/base/json.h"
#include "supervisor/store/logs/secrets.h"

/* A file that would grow past this takes the place of the one older file. */
#define TASK_LOG_FILE_SIZE_MAX ((size_t)1024 * 1024)

struct task_log;

/* Cannot fail, and creates nothing: a file that will not open shows in task_log_flush(). */
struct task_log *task_log_new(const char *state_folder, const char *slot_id);

/* Masks these from now on, before a line is written or shown. They are borrowed for good. */
void task_log_set_secrets(struct task_log *task_log, const struct secrets *secrets);

/* Keeps one line of any bytes in bounded memory. In a flood the newest stay, with a count. */
void task_log_add(struct task_log *task_log, const char *line, size_t size);

/* Writes what is kept. Costs nothing if that is nothing. A failure loses no earlier line. */
int task_log_flush(struct task_log *task_log);

/*
 * An array of the last lines as printable strings, oldest first, those not yet written included.
 * Each starts with its time and a space: "2026-03-01T12:00:00Z step 100".
 */
json_t *task_log_tail(struct task_log *task_log, size_t max_lines);

/* The size of the time and the space that start such a line. 0 if it is damaged and has none. */
size_t task_log_stamp_size(const char *line, size_t size);

/* Flushes first. */
void task_log_free(struct task_log *task_log);
