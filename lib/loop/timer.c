/* One-shot timers. */
#include "lib/loop/timer.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"

/* sd-event takes 0 to mean 250 ms. */
#define ACCURACY_USEC USEC_PER_MSEC

struct timer {
    sd_event_source *source;
    void (*handler)(void *userdata);
    void *userdata;
};

static int on_time(sd_event_source *source, uint64_t usec, void *userdata)
{
    struct timer *timer = userdata;

    timer->handler(timer->userdata);
    return 0;
}

struct timer *timer_new(struct loop *loop, void (*handler)(void *userdata), void *userdata)
{
    struct timer *timer = NEW(struct timer);

    timer->handler = handler;
    timer->userdata = userdata;
    /* All timers share one descriptor, so after the first this fails only as allocation does. */
    if (sd_event_add_time(loop_event(loop), &timer->source, CLOCK_MONOTONIC, USEC_NEVER,
                          ACCURACY_USEC, on_time, timer) < 0) {
        log_error("cannot make a timer");
        abort();
    }
    return timer;
}

void timer_set(struct timer *timer, uint64_t deadline_usec)
{
    sd_event_source_set_time(timer->source, deadline_usec);
    sd_event_source_set_enabled(timer->source, SD_EVENT_ONESHOT);
}

void timer_set_after(struct timer *timer, uint64_t delay_usec)
{
    timer_set(timer, usec_add(clock_now_usec(), delay_usec));
}

void timer_free(struct timer *timer)
{
    if (!timer)
        return;
    sd_event_source_disable_unref(timer->source);
    free(timer);
}
