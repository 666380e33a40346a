/* Reading a [job] section: its keys, its preset and its kernel's parameters. */
#include "kernels/api/catalog.h"
#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "lib/ini/spelling.h"
#include "lib/ini/words.h"
#include "supervisor/profile/parser.h"
#include "supervisor/profile/placeholder.h"
#include "supervisor/profile/preset.h"

/* The kernel decides which further keys there are. For a misspelt name, the nearest one's. */
static const struct kernel_info *likely_kernel(const struct section *section)
{
    const struct entry *entry = section_find(section, "kernel");

    if (!entry)
        return NULL;

    CLEANUP(freep) char *name = key_value(NULL, entry);
    struct spelling spelling = {.word = name};
    for (size_t i = 0; catalog[i]; i++)
        spelling_offer(&spelling, catalog[i]->name);
    return catalog_find(spelling.nearest);
}

static void read_parameter(struct parser *parser, struct job *job, const struct kernel_info *kernel,
                           const struct entry *entry)
{
    const char *prefixed = text_after(entry->key, "param.");
    struct spelling spelling = {.word = prefixed ?: entry->key};
    CLEANUP(freep) char *value = key_value(NULL, entry);
    CLEANUP(freep) char *error = NULL;
    const char *name = spelling.word;

    for (size_t i = 0; kernel->parameters[i]; i++)
        spelling_offer(&spelling, kernel->parameters[i]);
    if (!text_same(spelling.nearest, name)) {
        if (prefixed)
            PARSER_ERROR(parser, entry->line, "%s has no parameter \"%.40s\"; did you mean \"%s\"?",
                         kernel->name, name, spelling.nearest ?: "args");
        return;
    }
    if (strv_get(job->parameters, name))
        PARSER_ERROR(parser, entry->line, "\"%s\" is already set above; keep one of them", name);
    else if (!*value)
        PARSER_ERROR(parser, entry->line, "\"%s\" has no value; give one, or remove the line",
                     name);
    else if (kernel->check_parameter(name, value, &error) < 0)
        PARSER_ERROR(parser, entry->line, "%s", error);
    else
        strv_set(&job->parameters, name, value);
}

static void check_kernel_args(struct parser *parser, struct job *job,
                              const struct kernel_info *kernel)
{
    static const struct placeholders sample = {"0", "0000:01:00.0", "0", "1", "/", "0"};
    CLEANUP(strv_freep) char **words = NULL;
    CLEANUP(strv_freep) char **filled = NULL;
    CLEANUP(freep) char *error = NULL;

    /* No argument of a kernel holds a space, so quotes around them all mean nothing. */
    if (strv_length(job->args) == 1 && words_split(job->args[0], &words, NULL) == 0) {
        strv_free(job->args);
        job->args = TAKE(words);
    }
    STRV_FOREACH(arg, job->args)
        strv_take(&filled, placeholders_fill(*arg, &sample));
    if (filled && kernel->check_args(filled, &error) < 0)
        PARSER_ERROR(parser, section_line(job->section, "args"), "args: %s", error);
}

static void read_kernel(struct parser *parser, struct job *job, const struct kernel_info *kernel)
{
    const struct section *section = job->section;
    size_t n_errors = parser->problems->n_errors;
    CLEANUP(freep) char *error = NULL;
    struct kernel_range range;

    for (size_t i = 0; i < section->n_entries; i++)
        read_parameter(parser, job, kernel, &section->entries[i]);
    if (parser->problems->n_errors == n_errors && kernel->range &&
        kernel->range(job->parameters, &range, &error) < 0)
        PARSER_ERROR(parser, job->line, "[job %s] %s", job->name, error);
    check_kernel_args(parser, job, kernel);
}

static void doubt_quoted_args(struct parser *parser, const struct job *job)
{
    const struct entry *entry = section_find(job->section, "args");

    if (entry && *entry->text == '"' && strv_length(job->args) == 1 && strchr(job->args[0], ' '))
        PARSER_WARNING(parser, entry->line,
                       "args: the quotes make it one argument; remove them if you mean several, or "
                       "use single quotes if you mean one");
}

static void read_command(struct parser *parser, struct job *job)
{
    for (size_t i = 0; i < job->section->n_entries; i++) {
        const struct entry *entry = &job->section->entries[i];

        if (text_after(entry->key, "param."))
            PARSER_ERROR(parser, entry->line,
                         "only a kernel has parameters; give a command \"args\" instead");
    }
    doubt_quoted_args(parser, job);
    if (job->preset)
        preset_apply(job->preset, job, parser->problems);
    if (job->program && job->command)
        text_replace(&job->command[0], job->program);
}

static void read_ordinary_job(struct parser *parser, struct job *job)
{
    const struct kernel_info *kernel = likely_kernel(job->section);

    parser_apply_section(parser, job->section, kernel ? kernel->parameters : NULL, job);
    job->kind = kernel                                ? &kernel_kind
                : section_find(job->section, "boinc") ? &boinc_kind
                                                      : &command_kind;
    if (!kernel)
        read_command(parser, job);
    else if (job->kernel)
        read_kernel(parser, job, kernel);
    if (job->kind == &boinc_kind)
        parser_read_boinc(parser, job);
}

void parser_read_job(struct parser *parser, struct job *job)
{
    keys_set_defaults("job", job);
    if (!parser_read_dropin_job(parser, job))
        read_ordinary_job(parser, job);
    parser_stamp_dropins(parser, job);
    parser_check_job(parser, job);
}
