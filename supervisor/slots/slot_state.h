/* A slot's state as its owner sees it, whichever job is in it. */
#pragma once

enum slot_state {
    SLOT_STARTING,
    SLOT_RUNNING,
    SLOT_STOPPING,
    SLOT_PAUSED,
    SLOT_WAITING,
    SLOT_IDLE,
    SLOT_BACKOFF,
    SLOT_QUARANTINED,
    SLOT_STUCK,
    SLOT_DONE,
};
