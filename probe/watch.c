/* The sensors' loop, and the rules for power limits. */
#include "probe/watch.h"

#include <errno.h>
#include <math.h>
#include <signal.h>

#include "base/wire.h"
#include "hardware/protocol.h"
#include "loop/channel.h"

/* Some cards keep whole watts. */
#define LIMIT_TOLERANCE_W 1.0

static volatile sig_atomic_t asked_to_stop;

static void on_signal(int number)
{
    asked_to_stop = true;
}

/* The limit is compared every time, since a card that resets or returns has forgotten it. */
static void hold_limit(const struct watch_driver *driver, struct pci_address pci,
                       const json_t *order, bool is_last, json_t *card)
{
    struct power_limit limit = driver->get_limit(pci);
    double wanted_w = is_last ? NAN : json_get_reading(order, "limit_w");
    bool restoring = isnan(wanted_w);
    double target_w = restoring ? json_get_reading(order, "original_w")
                                : fmin(fmax(wanted_w, limit.min_w), limit.max_w);
    const char *refusal = NULL;

    if (fabs(limit.now_w - target_w) >= LIMIT_TOLERANCE_W) {
        refusal = driver->set_limit(pci, target_w);
        limit.now_w = driver->get_limit(pci).now_w;
    }
    json_object_set_new(card, "power_limit_w", json_reading(limit.now_w));
    if (isnan(limit.now_w) || isnan(target_w))
        return;
    if (refusal)
        json_object_set_new(card, "limit_notice",
                            json_sprintf("the power limit cannot be %s %g W: %s",
                                         restoring ? "restored to" : "set to", target_w, refusal));
    else if (restoring)
        json_object_set_new(card, "restored", json_true());
    else if (target_w != wanted_w)
        json_object_set_new(card, "limit_notice",
                            json_sprintf("power_limit = %g is outside its range of %g to %g W, so "
                                         "it is held at %g W",
                                         wanted_w, limit.min_w, limit.max_w, target_w));
}

static int send_report(const struct watch_driver *driver, const json_t *orders, bool is_last)
{
    json_t *cards = json_object();
    json_t *report = json_pack("{s:o}", "cards", cards);
    struct pci_address pci;
    const char *address;
    const json_t *order;

    /* With the supervisor gone, nobody else would end a hang. */
    alarm(PROBE_PATIENCE_MAX_USEC / USEC_PER_SEC + 1);
    if (!is_last)
        driver->begin(report);
    json_object_foreach(json_object_get(orders, "cards"), address, order) {
        json_t *card = json_object();

        json_object_set_new(cards, address, card);
        if (pci_parse(address, &pci, NULL) < 0)
            continue;
        if (!is_last)
            driver->read(pci, card);
        hold_limit(driver, pci, order, is_last, card);
    }
    return wire_send(CHANNEL_FD, report);
}

/* All sensors keep one beat, so that the supervisor wakes once for them. */
static uint64_t until_next_beat_usec(void)
{
    return SENSORS_PERIOD_USEC - clock_now_usec() % SENSORS_PERIOD_USEC + 2 * USEC_PER_MSEC;
}

void watch_run(const struct watch_driver *driver)
{
    struct sigaction action = {.sa_handler = on_signal};
    CLEANUP(json_decrefp) json_t *orders = NULL;

    sigaction(SIGTERM, &action, NULL);
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGHUP, &action, NULL);
    while (!asked_to_stop) {
        json_t *message;

        int r = wire_receive(CHANNEL_FD, until_next_beat_usec(), &message);
        if (r == 0) {
            json_decref(orders);
            orders = message;
        }
        if (r != 0 && r != -ETIMEDOUT && r != -EINTR)
            break;
        if (orders && send_report(driver, orders, false) < 0)
            break;
    }
    send_report(driver, orders, true);
}
