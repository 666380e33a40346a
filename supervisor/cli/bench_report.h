/* A report of the bench, for people. It names neither the machine nor the card's serial. */
#pragma once

#include "lib/base/json.h"

void bench_report_print(json_t *report, const char *device_label, bool is_first);
