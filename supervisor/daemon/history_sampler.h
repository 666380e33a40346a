/* Keeps the supervisor's history: samples often, and writes seldom, for the sake of USB sticks. */
#pragma once

#include "lib/base/json.h"

struct recorder;
struct supervisor;

struct recorder *recorder_new(struct supervisor *supervisor);

/* Takes a sample if one is due. */
void recorder_tick(struct recorder *recorder, uint64_t now_usec);

/* The answer to a "history" request. */
json_t *recorder_answer(struct supervisor *supervisor, const json_t *request);

/* Saves first. */
void recorder_free(struct recorder *recorder);
