/* crunchbox-store: checks or salvages the database, which takes too long for the event loop. */
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>

#include "lib/base/clock.h"
#include "lib/base/wire.h"
#include "lib/loop/channel.h"
#include "supervisor/store/salvage/repair.h"

int main(void)
{
    CLEANUP(json_decrefp) json_t *request = NULL;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (wire_receive(CHANNEL_FD, USEC_PER_MIN, &request) < 0) {
        fputs("crunchbox-store is started by \"crunchbox run\", not by hand\n", stderr);
        return 2;
    }
    return wire_send(CHANNEL_FD, repair_work(request)) < 0;
}
