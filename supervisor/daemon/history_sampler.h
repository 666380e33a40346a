/* Keeps the supervisor's history: samples often, and writes seldom, for the sake of USB sticks. */
#pragma once

#include "lib/base/json.h"

struct history_sampler;
struct supervisor;

struct history_sampler *history_sampler_new(struct supervisor *supervisor);

/* Takes a sample if one is due. */
void history_sampler_tick(struct history_sampler *history_sampler, uint64_t now_usec);

/* The answer to a "history" request. */
json_t *history_sampler_answer(struct supervisor *supervisor, const json_t *request);

/* Saves first. */
void history_sampler_free(struct history_sampler *history_sampler);
