/* `crunchbox results`: straight from the database, one entry at a time, however many there are. */
#include "store/results.h"

#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/format.h"
#include "daemon/state_folder.h"

static void print_members(json_t *object)
{
    const char *key;
    json_t *value;

    json_object_foreach(object, key, value) {
        /* A list of records is too much for a line, and --json has it. */
        if (json_is_object(json_array_get(value, 0)))
            continue;

        CLEANUP(freep) char *json = json_line(value);
        CLEANUP(freep) char *member = xasprintf("%s=%s", key, json_string_value(value) ?: json);
        CLEANUP(freep) char *printable = text_printable(member, strlen(member));

        printf(" %s", printable);
    }
}

static void print_line(const json_t *entry, void *userdata)
{
    ++*(size_t *)userdata;
    printf("%s  %s ", format_time(json_get_reading(entry, "time")).text,
           json_get_text(entry, "job"));
    print_members(json_object_get(entry, "unit"));
    fputs("  ->", stdout);
    print_members(json_object_get(entry, "result"));
    printf("  (%.3g s)\n", json_get_reading(entry, "seconds"));
}

static void print_json(const json_t *entry, void *userdata)
{
    CLEANUP(freep) char *line = json_line(entry);
    size_t *count = userdata;

    printf("%s\n  %s", ++*count > 1 ? "," : "", line);
}

int cli_results(const struct invocation *invocation)
{
    CLEANUP(freep) char *folder = state_folder_choose(invocation->state);
    CLEANUP(store_freep) struct store *store = NULL;
    CLEANUP(freep) char *error = NULL;
    size_t count = 0;

    if (store_open_to_read(folder, &store, &error) < 0) {
        log_error("%s", error);
        return EXIT_FAILURE;
    }
    if (invocation->json)
        fputs("{\"results\": [", stdout);
    if (results_each(store, invocation->json ? print_json : print_line, &count) < 0) {
        log_error("cannot read the results in %s: %s", folder, store_read_failure(store));
        return EXIT_FAILURE;
    }
    if (invocation->json)
        puts(count > 0 ? "\n]}" : "]}");
    else if (count == 0)
        log_info("no unit has finished yet");
    return EXIT_SUCCESS;
}
