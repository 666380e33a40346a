/* Reconciling what runs with a new plan. */
#include "supervisor/slots/slot.h"

#include <stdio.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

static void dismiss(struct place *place, struct tenant **tenant)
{
    if (*tenant)
        *ARRAY_APPEND(place->leaving, place->n_leaving) = TAKE(*tenant);
}

/* Whether a running command that is told its cpus must start again to learn of new ones. */
static bool must_resize(const struct tenant *tenant, const struct launch *launch,
                        enum plan_cause cause)
{
    struct cpuset kept = tenant->launch->limits.cpus;

    if (!slot_has_task(&tenant->slot) || launch->rules.restart == RESTART_NEVER)
        return false;
    cpuset_intersect(&kept, &launch->limits.cpus);
    return cause == PLAN_FOR_PROFILE ||
           (cause == PLAN_FOR_RIG && !cpuset_equal(&kept, &tenant->launch->limits.cpus));
}

/* Cpus come and go with other jobs' needs, which is no reason to forget how a command ended. */
static bool may_stay(const struct tenant *tenant, const struct launch *launch,
                     enum plan_cause cause)
{
    return launch_same_task(tenant->launch, launch) ||
           (launch_same_command(tenant->launch, launch) && !must_resize(tenant, launch, cause));
}

/* Takes `launch`, which may be NULL. Returns whether the tenant stays. */
static bool seat(struct place *place, struct tenant **tenant, struct launch *launch,
                 enum plan_cause cause, const struct tenant_host *host)
{
    if (*tenant && launch && may_stay(*tenant, launch, cause)) {
        place->has_new_terms |= !launch_same_rules((*tenant)->launch, launch);
        tenant_update(*tenant, launch);
        return true;
    }
    dismiss(place, tenant);
    if (!launch)
        return false;
    *tenant = tenant_new(host, launch, place->logbook);
    place->has_new_terms = true;
    return false;
}

static void occupy(struct place *place, struct occupant *occupant, struct launch *launch,
                   enum plan_cause cause, const struct tenant_host *host)
{
    seat(place, &occupant->companion, launch ? TAKE(launch->companion) : NULL, cause, host);
    if (seat(place, &occupant->main, launch, cause, host))
        return;
    free(occupant->record.directory_absence);
    occupant->record = (struct occupant_record){0};
}

static void adopt_slot(struct place *place, const struct slot_plan *slot, enum plan_cause cause,
                       const struct launch_inputs *inputs, const struct tenant_host *host)
{
    const struct job *job = profile_find_job(inputs->profile, slot->job);
    const struct job *fallback = job->fallback && job->fallback->enabled ? job->fallback : NULL;

    json_decref(place->planned);
    place->planned = slot_plan_to_json(slot);
    place->is_squeezed_out = slot->waiting && !slot->has_gpu &&
                             (place->waiting ? place->is_squeezed_out && cause != PLAN_FOR_PROFILE
                                             : cause == PLAN_FOR_MEASUREMENT);
    text_replace(&place->waiting, slot->waiting);
    place->has_gpu = slot->has_gpu;
    place->gpu = slot->gpu;
    place->share_is_auto = slot->share_is_auto;
    occupy(place, &place->owner, launch_new(inputs, job, slot), cause, host);
    occupy(place, &place->borrower, fallback ? launch_new(inputs, fallback, slot) : NULL, cause,
           host);
}

static struct place *place_new(const struct slot_plan *slot, const char *state_folder)
{
    struct place *place = NEW(struct place);

    place->id = xstrdup(slot->id);
    place->job = xstrdup(slot->job);
    place->logbook = logbook_new(state_folder, slot->id);
    return place;
}

static void place_free(struct place *place)
{
    PLACE_FOREACH_TENANT(tenant, place)
        tenant_free(tenant);
    logbook_free(place->logbook);
    json_decref(place->planned);
    free(place->owner.hold.reason);
    free(place->borrower.hold.reason);
    free(place->owner.record.directory_absence);
    free(place->borrower.record.directory_absence);
    free(place->leaving);
    free(place->waiting);
    free(place->job);
    free(place->id);
    free(place);
}

void places_adopt(struct places *places, const struct plan *plan, enum plan_cause cause,
                  const struct launch_inputs *inputs, const struct tenant_host *host)
{
    CLEANUP(json_decrefp) json_t *numbers = json_object();
    struct places old = *places;

    *places = (struct places){0};
    for (size_t i = 0; i < old.count; i++)
        json_object_set_new(numbers, old.items[i]->id, json_integer((json_int_t)i));

    for (size_t i = 0; i < plan->n_slots; i++) {
        const struct slot_plan *slot = &plan->slots[i];
        const json_t *number = json_object_get(numbers, slot->id);
        struct place *place = number ? TAKE(old.items[json_integer_value(number)])
                                     : place_new(slot, inputs->state_folder);

        adopt_slot(place, slot, cause, inputs, host);
        *ARRAY_APPEND(places->items, places->count) = place;
    }

    for (size_t i = 0; i < old.count; i++) {
        struct place *dropped = old.items[i];

        if (!dropped)
            continue;
        occupy(dropped, &dropped->owner, NULL, cause, host);
        occupy(dropped, &dropped->borrower, NULL, cause, host);
        *ARRAY_APPEND(places->items, places->count) = dropped;
    }
    free(old.items);
}

static void sweep_tenants(struct place *place)
{
    size_t kept = 0;

    for (size_t i = 0; i < place->n_leaving; i++) {
        if (slot_has_task(&place->leaving[i]->slot))
            place->leaving[kept++] = place->leaving[i];
        else
            tenant_free(place->leaving[i]);
    }
    place->n_leaving = kept;
}

void places_sweep(struct places *places)
{
    size_t kept = 0;

    for (size_t i = 0; i < places->count; i++) {
        struct place *place = places->items[i];

        sweep_tenants(place);
        if (place->owner.main || place->n_leaving > 0)
            places->items[kept++] = place;
        else
            place_free(place);
    }
    places->count = kept;
}

struct place *places_find(const struct places *places, const char *id)
{
    for (size_t i = 0; i < places->count; i++)
        if (strcasecmp(places->items[i]->id, id) == 0)
            return places->items[i];
    return NULL;
}

void places_clear(struct places *places)
{
    for (size_t i = 0; i < places->count; i++)
        place_free(places->items[i]);
    free(places->items);
    *places = (struct places){0};
}

struct tenant *place_tenant(const struct place *place, size_t number)
{
    struct tenant *seated[] = {place->owner.main, place->owner.companion, place->borrower.main,
                               place->borrower.companion};

    for (size_t i = 0; i < ARRAY_SIZE(seated); i++)
        if (seated[i] && number-- == 0)
            return seated[i];
    return number < place->n_leaving ? place->leaving[number] : NULL;
}

struct gpu_target gpu_target(struct pci_address pci)
{
    struct gpu_target target;

    snprintf(target.text, sizeof(target.text), "gpu:%s", pci_text(pci).text);
    return target;
}

struct order_names place_names(const struct place *place, const struct occupant *occupant,
                               struct gpu_target *gpu_name)
{
    *gpu_name = gpu_target(place->gpu);
    return (struct order_names){
        .slot = place->id,
        .job = place->job,
        .borrower = occupant == &place->borrower ? occupant->main->launch->job : NULL,
        .gpu = place->has_gpu ? gpu_name->text : NULL,
    };
}
