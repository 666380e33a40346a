/* Who may run in a slot that has a fallback. Pure. At most one of the two ever has a task. */
#pragma once

#include "watch/slot.h"

/* The slot's own job, held back only while the borrower's task is still there. */
enum slot_want lending_owner_want(enum slot_want want, const struct slot *borrower);

/* The fallback job, given the slot while its owner rests. `owner_want` is before lending. */
enum slot_want lending_borrower_want(enum slot_want want, enum slot_want owner_want,
                                     const struct slot *owner);
