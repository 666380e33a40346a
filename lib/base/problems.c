/* What is wrong with a profile. */
#include "lib/base/problems.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

void problems_add(struct problems *problems, enum severity severity, unsigned line,
                  const char *format, ...)
{
    va_list arguments;

    problems->n_errors += severity == SEVERITY_ERROR;
    if (problems->count == PROBLEMS_MAX) {
        problems->n_dropped++;
        return;
    }

    va_start(arguments, format);
    struct problem problem = {line, severity, xvasprintf(format, arguments)};
    va_end(arguments);

    struct problem *place = ARRAY_APPEND(problems->items, problems->count);
    for (; place > problems->items && place[-1].line > line; place--)
        place[0] = place[-1];
    *place = problem;
}

static json_t *problem_to_json(unsigned line, bool is_error, const char *message)
{
    return json_pack("{s:i, s:s, s:o}", "line", (int)line, "severity",
                     is_error ? "error" : "warning", "message", json_text(message));
}

json_t *problems_to_json(const struct problems *problems)
{
    json_t *array = json_array();

    for (size_t i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->items[i];
        bool is_error = problem->severity == SEVERITY_ERROR;

        json_array_append_new(array, problem_to_json(problem->line, is_error, problem->message));
    }
    if (problems->n_dropped > 0) {
        CLEANUP(freep)
        char *more =
            xasprintf("%zu more problems are not shown; mend these first", problems->n_dropped);

        json_array_append_new(array, problem_to_json(0, problems->n_errors > 0, more));
    }
    return array;
}

void problems_print(const json_t *problems, const char *path, FILE *stream)
{
    const json_t *problem;
    size_t i;

    json_array_foreach(problems, i, problem) {
        json_int_t line = json_integer_value(json_object_get(problem, "line"));
        bool is_warning = text_same(json_get_text(problem, "severity"), "warning");

        fputs(path, stream);
        if (line > 0)
            fprintf(stream, ":%" JSON_INTEGER_FORMAT, line);
        fprintf(stream, ": %s%s\n", is_warning ? "warning: " : "",
                json_get_text(problem, "message"));
    }
}

void problems_clear(struct problems *problems)
{
    for (size_t i = 0; i < problems->count; i++)
        free(problems->items[i].message);
    free(problems->items);
    *problems = (struct problems){0};
}
