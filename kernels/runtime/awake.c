/*
 * A frozen process gets no signal, and every clock of the system runs on. So a thread reads the
 * time often, and a long gap between two readings can only be a pause.
 */
#include "kernels/runtime/awake.h"

#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

#include "lib/base/clock.h"
#include "lib/base/macros.h"

#define BEAT_USEC (100 * USEC_PER_MSEC)
#define GAP_MAX_USEC (250 * USEC_PER_MSEC)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static bool has_beat;
static uint64_t last_usec;
static uint64_t total_usec;

static void *beat(void *unused)
{
    for (;;) {
        usleep(BEAT_USEC);
        awake_usec();
    }
    return NULL;
}

/* The thread must take no signal that is meant for another. */
static void start_beat(void)
{
    pthread_attr_t attributes;
    pthread_t thread;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    has_beat = pthread_create(&thread, &attributes, beat, NULL) == 0;
    pthread_attr_destroy(&attributes);
}

uint64_t awake_usec(void)
{
    pthread_once(&once, start_beat);
    pthread_mutex_lock(&lock);

    uint64_t now_usec = clock_now_usec();
    total_usec += has_beat ? MIN(now_usec - last_usec, GAP_MAX_USEC) : now_usec - last_usec;
    last_usec = now_usec;

    uint64_t reading_usec = total_usec;
    pthread_mutex_unlock(&lock);
    return reading_usec;
}
