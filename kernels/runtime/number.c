/* Whole numbers in JSON. */
#include "kernels/runtime/number.h"

json_t *number_to_json(u128 value)
{
    return json_string(u128_text(value).text);
}

bool number_get(const json_t *object, const char *key, u128 max, u128 *ret)
{
    const json_t *member = json_object_get(object, key);
    u128 value;

    if (json_is_integer(member) && json_integer_value(member) >= 0)
        value = (u128)json_integer_value(member);
    else if (!json_is_string(member) || u128_parse(json_string_value(member), &value) < 0)
        return false;
    if (value > max)
        return false;
    *ret = value;
    return true;
}
