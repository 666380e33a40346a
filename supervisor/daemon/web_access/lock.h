/*
 * The check of [web] password. A hash is slow on purpose, so a child works it out, one at a time.
 * Once the right password has been seen, the child is not needed again.
 */
#pragma once

#include "lib/loop/loop.h"

struct lock;

enum lock_verdict {
    LOCK_OPEN,
    LOCK_WRONG,
    LOCK_THROTTLED,
    LOCK_CHECKING, /* Try the same password again in a moment. */
    LOCK_BROKEN,   /* The hash cannot be worked out. */
};

/* `guessing` is told of an address that has used up its tries, at most once in a while. */
struct lock *lock_new(struct loop *loop, void (*guessing)(const char *address, void *userdata),
                      void *userdata);

/* `secret` is the password or its hash. A new one makes the lock forget all that it knew. */
void lock_set(struct lock *lock, const char *secret);

/* Needs a secret. Fills `*ret_wait_usec` for LOCK_THROTTLED. */
enum lock_verdict lock_try(struct lock *lock, const char *password, const char *address,
                           uint64_t *ret_wait_usec);

void lock_free(struct lock *lock);
