/* A thread that waits for the signals, so that no driver's thread is interrupted by them. */
#include "kernels/runtime/stop.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "lib/base/clock.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static sigset_t signals;
static bool deferred;
static bool requested;
static uint64_t hidden_until_usec;

/* Call with the lock held. It runs no exit handlers: a driver's would wait for the card. */
static void exit_if_due(void)
{
    if (requested && !deferred)
        _Exit(EXIT_SUCCESS);
}

static void *watch(void *unused)
{
    int number;

    sigwait(&signals, &number);
    pthread_mutex_lock(&lock);
    requested = true;
    exit_if_due();
    pthread_cond_broadcast(&changed);
    pthread_mutex_unlock(&lock);
    return NULL;
}

int stop_watch(void)
{
    pthread_t thread;

    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
    return -(pthread_create(&thread, NULL, watch, NULL) ?: pthread_detach(thread));
}

static void set_deferred(bool value)
{
    pthread_mutex_lock(&lock);
    deferred = value;
    exit_if_due();
    pthread_mutex_unlock(&lock);
}

void stop_defer(void)
{
    set_deferred(true);
}

void stop_allow(void)
{
    set_deferred(false);
}

void stop_postpone(uint64_t usec)
{
    pthread_mutex_lock(&lock);
    hidden_until_usec = clock_now_usec() + usec;
    pthread_mutex_unlock(&lock);
}

/* Call with the lock held. */
static bool is_in_sight(void)
{
    return requested && clock_now_usec() >= hidden_until_usec;
}

bool stop_requested(void)
{
    pthread_mutex_lock(&lock);
    bool value = is_in_sight();
    pthread_mutex_unlock(&lock);
    return value;
}

void stop_sleep(uint64_t usec)
{
    uint64_t until_usec = clock_now_usec() + usec;
    struct timespec until = {
        .tv_sec = (time_t)(until_usec / USEC_PER_SEC),
        .tv_nsec = (long)(until_usec % USEC_PER_SEC * 1000),
    };

    pthread_mutex_lock(&lock);
    while (!is_in_sight() && pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until) == 0)
        continue;
    pthread_mutex_unlock(&lock);
}
