/* One-shot timers on the monotonic clock, good to a millisecond. */
#pragma once

#include "lib/base/clock.h"
#include "lib/loop/loop.h"

struct timer;

/* Starts disarmed. The handler may set or free its timer. */
struct timer *timer_new(struct loop *loop, void (*handler)(void *userdata), void *userdata);

/* Replaces any earlier deadline. USEC_NEVER disarms. */
void timer_set(struct timer *timer, uint64_t deadline_usec);
void timer_set_after(struct timer *timer, uint64_t delay_usec);

void timer_free(struct timer *timer);
