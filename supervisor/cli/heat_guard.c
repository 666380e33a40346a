/* Heat, as the supervisor would judge it. */
#include "supervisor/cli/heat_guard.h"

#include <math.h>

#include "lib/base/alloc.h"
#include "supervisor/plan/plan.h"

struct guarded_card {
    struct pci_address pci;
    struct heat heat;
};

static struct heat *heat_of(struct heat_guard *guard, struct pci_address pci)
{
    for (size_t i = 0; i < guard->n_cards; i++)
        if (pci_equal(guard->cards[i].pci, pci))
            return &guard->cards[i].heat;

    struct guarded_card *card = ARRAY_APPEND(guard->cards, guard->n_cards);
    card->pci = pci;
    return &card->heat;
}

static char *card_objection(struct heat_guard *guard, const struct monitor *monitor,
                            struct pci_address pci)
{
    const struct gpu *gpu = rig_find_gpu(monitor_rig(monitor), pci);

    if (!gpu)
        return NULL;

    struct gpu_plan rules = plan_gpu_rules(guard->profile, gpu);
    struct heat_limits limits = heat_limits_of_card(rules.max_temp_c, rules.resume_temp_c);
    struct gpu_readings readings = monitor_gpu_readings(monitor, pci);
    struct heat *heat = heat_of(guard, pci);

    heat_step(heat, readings.temp_c, &readings.sensors, limits, clock_now_usec());
    return heat->is_hot ? heat_card_reason(heat, limits, gpu->index) : NULL;
}

char *heat_guard_objection(struct heat_guard *guard, const struct monitor *monitor,
                           const struct pci_address *card)
{
    struct heat_limits limits =
        heat_limits_of_cpu(guard->profile ? guard->profile->cpu_max_temp_c : NAN);
    struct temperatures sensors = monitor_cpu_sensors(monitor);

    heat_step(&guard->cpu, monitor_cpu_temp_c(monitor), &sensors, limits, clock_now_usec());
    if (card ? guard->cpu.is_critical : guard->cpu.is_hot)
        return heat_cpu_reason(&guard->cpu, limits);
    return card ? card_objection(guard, monitor, *card) : NULL;
}

void heat_guard_clear(struct heat_guard *guard)
{
    profile_free(guard->profile);
    free(guard->cards);
    *guard = (struct heat_guard){0};
}
