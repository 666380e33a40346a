/* Values for people. */
#include "supervisor/cli/format.h"

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "lib/base/text.h"

#define SLOW_PER_SECOND 0.1
#define SECONDS_PER_HOUR 3600

struct format_text format_time(double seconds)
{
    struct format_text result = {""};
    time_t time = isfinite(seconds) ? (time_t)seconds : 0;
    struct tm parts;

    if (isfinite(seconds) && localtime_r(&time, &parts))
        strftime(result.text, sizeof(result.text), "%F %T", &parts);
    return result;
}

struct format_text format_reading(double value, int decimals, const char *unit)
{
    struct format_text result = {""};

    if (isfinite(value))
        snprintf(result.text, sizeof(result.text), "%.*f%s", decimals, value, unit);
    return result;
}

struct format_text format_rate(double value)
{
    static const char *const prefixes[] = {"", " k", " M", " G", " T", " P"};
    struct format_text result = {""};
    size_t step = 0;

    if (!isfinite(value))
        return result;
    for (; value >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
        value /= 1000;
    snprintf(result.text, sizeof(result.text), "%.3g%s", value, prefixes[step]);
    return result;
}

struct format_text format_speed(double per_second, const char *unit)
{
    struct format_text result = {""};
    const char *slash = unit ? strrchr(unit, '/') : NULL;
    bool is_slow = per_second > 0 && per_second < SLOW_PER_SECOND;

    if (is_slow && text_same(slash, "/s"))
        snprintf(result.text, sizeof(result.text), "%.3g %.*s/h", per_second * SECONDS_PER_HOUR,
                 (int)(slash - unit), unit);
    else if (isfinite(per_second))
        snprintf(result.text, sizeof(result.text), "%.16s %s", format_rate(per_second).text,
                 unit ?: "a second");
    return result;
}
