/* The keys of a job with `boinc`. No message quotes a value: a key may have been pasted anywhere.
 */
#include <errno.h>

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "lib/boinc/names.h"
#include "supervisor/profile/parser.h"
#include "supervisor/profile/placeholder.h"

static void release_list(void *member)
{
    strv_free(*(char ***)member);
}

static int parse_list(struct value *value, bool (*is_valid)(const char *), void *member,
                      char **error)
{
    CLEANUP(freep) char *text = xstrdup(value->text);
    CLEANUP(strv_freep) char **items = NULL;
    char *rest = text;

    for (const char *item; (item = strsep(&rest, " \t,\"'"));) {
        if (*item && !is_valid(item))
            return fail(error, -EINVAL, "entry %zu is not valid; write %s", strv_length(items) + 1,
                        value->type->form);
        if (*item)
            strv_add(&items, item);
    }
    if (!items)
        return fail(error, -EINVAL, "the list is empty; write %s", value->type->form);
    strv_extend(member, items);
    return 0;
}

static int parse_urls(struct value *value, void *member, char **error)
{
    return parse_list(value, boinc_url_is_valid, member, error);
}

static int parse_keys(struct value *value, void *member, char **error)
{
    return parse_list(value, boinc_key_is_valid, member, error);
}

const struct value_type value_projects = {
    .form = "addresses such as https://einsteinathome.org/",
    .parse = parse_urls,
    .release = release_list,
};
const struct value_type value_account_keys = {
    .form = "the keys from your account pages",
    .parse = parse_keys,
    .release = release_list,
};

static void check_one_each(struct parser *parser, const struct job *job, const char *key,
                           char *const *list)
{
    size_t n_projects = strv_length(job->projects);

    if (list && n_projects > 0 && strv_length(list) != n_projects)
        PARSER_ERROR(parser, section_line(job->section, key),
                     "\"boinc\" lists %zu and \"%s\" %zu; give one for each project, in the same "
                     "order",
                     n_projects, key, strv_length(list));
}

static void check_projects(struct parser *parser, const struct job *job)
{
    unsigned line = section_line(job->section, "boinc");

    if (!section_find(job->section, "account_key"))
        PARSER_ERROR(parser, line,
                     "[job %s] has no \"account_key\"; copy it from your account's page at the "
                     "project",
                     job->name);
    check_one_each(parser, job, "account_key", job->account_keys);
    check_one_each(parser, job, "app_info", job->app_infos);
    STRV_FOREACH(url, job->projects)
        for (char *const *earlier = job->projects; earlier < url; earlier++)
            if (boinc_url_same(*earlier, *url))
                PARSER_ERROR(parser, line, "entry %td of \"boinc\" repeats a project; remove it",
                             url - job->projects + 1);
}

static void refuse_placeholders(struct parser *parser, const struct job *job, const char *key)
{
    static const char *const names[] = {"gpu", "pci", "slot", "threads"};
    const struct entry *entry = section_find(job->section, key);
    size_t n_refused = ARRAY_SIZE(names) - text_equal(key, "args");

    for (size_t i = 0; entry && i < n_refused; i++) {
        CLEANUP(freep) char *text = key_value(key_find("job", key), entry);

        if (placeholder_is_used(text, names[i]))
            PARSER_ERROR(parser, entry->line,
                         "%s: one BOINC client serves all the job's slots; remove {%s}", key,
                         names[i]);
    }
}

void parser_read_boinc(struct parser *parser, struct job *job)
{
    static const char *const idle_keys[] = {"stop_signal", "restart", "min_runtime"};
    size_t args_size = 0;

    check_projects(parser, job);
    refuse_placeholders(parser, job, "args");
    refuse_placeholders(parser, job, "directory");
    refuse_placeholders(parser, job, "environment");
    STRV_FOREACH(arg, job->args)
        args_size += strlen(*arg) + (arg != job->args);
    if (args_size > BOINC_TEXT_MAX)
        PARSER_ERROR(parser, section_line(job->section, "args"),
                     "args: BOINC passes on %d characters at most; shorten them", BOINC_TEXT_MAX);
    for (size_t i = 0; i < ARRAY_SIZE(idle_keys); i++)
        if (section_find(job->section, idle_keys[i]))
            PARSER_WARNING(parser, section_line(job->section, idle_keys[i]),
                           "\"%s\" does nothing for BOINC's tasks; remove it", idle_keys[i]);

    job->placement.also_on_cores = job_wants_gpus(job) && (section_find(job->section, "cores") ||
                                                           section_find(job->section, "tasks"));
    job->placement.fills_threads = !section_find(job->section, "tasks");
}
