/* Host code gets the very functions that built-in kernels call. */
#include "kernels/dropin/services.h"

#include <math.h>

#include "kernels/runtime/device.h"
#include "lib/base/log.h"

static const char *get_text(const struct crunchbox_values *values, const char *name)
{
    return json_get_text(values->object, name);
}

static double get_number(const struct crunchbox_values *values, const char *name)
{
    const char *text = get_text(values, name) ?: "";
    char *end;
    double number = strtod(text, &end);

    return end == text || *end ? NAN : number;
}

static void set_text(struct crunchbox_values *result, const char *name, const char *text)
{
    json_object_set_new(result->object, name, json_text(text));
}

static void set_number(struct crunchbox_values *result, const char *name, double number)
{
    json_object_set_new(result->object, name,
                        isfinite(number) ? json_reading(number) : json_null());
}

static unsigned compute_units(const struct device *device)
{
    return MAX(device_identity(device)->compute_units, 1);
}

const struct crunchbox_worker dropin_services = {
    .explain = error_set,
    .text = get_text,
    .number = get_number,
    .set_text = set_text,
    .set_number = set_number,
    .compute_units = compute_units,
    .buffer_new = device_buffer_new,
    .write = device_write,
    .read = device_read,
    .launch = device_launch,
    .wait = device_wait,
};
