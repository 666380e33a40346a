/* From status documents into the history, and from the history to charts and totals. Pure. */
#pragma once

#include "supervisor/health/history/history.h"

/* Takes it that the rig was as `status` says for the last `seconds`. */
void metering_sample(struct history *history, const json_t *status, int64_t time_s, double seconds);

/* The answer to "history" in docs/api.md, for the span that ends at `now_s`. */
json_t *metering_report(const struct history *history, enum span span, int64_t now_s);
