/* What keeps some of a job's work from being done, though its slots may be busy with the rest. */
#pragma once

#include "supervisor/slots/slot.h"

/* Appends each to the array once, however many slots have it. */
void job_notices_add(const struct slots *slots, json_t *notices);
