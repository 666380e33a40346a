/* Lending a slot. */
#include "watch/lending.h"

enum slot_want lending_owner_want(enum slot_want want, const struct slot *borrower)
{
    /* Not a stop: the owner's companion must go on, to fetch the work that will end the loan. */
    return slot_has_task(borrower) ? MAX(want, WANT_DRAIN) : want;
}

enum slot_want lending_borrower_want(enum slot_want want, enum slot_want owner_want,
                                     const struct slot *owner)
{
    if (slot_is_resting(owner))
        return want;
    /* An owner that could not start anyway does not evict: the borrower only may not begin anew. */
    if (!slot_has_task(owner) && owner_want != WANT_RUN)
        return MAX(want, WANT_DRAIN);
    return WANT_STOP;
}
