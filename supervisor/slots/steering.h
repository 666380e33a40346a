/* Telling each job in each slot what its holds, its loan and its neighbours leave it to do. */
#pragma once

#include "supervisor/slots/continuity.h"

struct steering {
    struct slots *slots;
    const struct hold_list *holds;
    struct continuity *continuity;
    struct event_log *event_log;
    uint64_t now_usec;
};

/* May be called at any time: it does nothing where all is as it should be. */
void steering_run(const struct steering *steering);
