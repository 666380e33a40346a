/* What the readers of BOINC's files share. */
#include "supervisor/kinds/boinc/import/survey.h"

#include <math.h>
#include <strings.h>

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"
#include "lib/boinc/names.h"
#include "lib/ini/quantity.h"

#define NOTES_MAX 500
#define NAMES_SIZE_MAX 2000

void survey_note(const struct survey *survey, char ***list, const struct xml *where,
                 const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *message = xvasprintf(format, arguments);
    va_end(arguments);

    CLEANUP(freep) char *note =
        where ? xasprintf("%s:%u: %s", survey->file, where->line, message) : xstrdup(message);
    STRV_FOREACH(earlier, *list)
        if (text_equal(*earlier, note))
            return;
    if (strv_length(*list) <= NOTES_MAX)
        strv_add(list, strv_length(*list) < NOTES_MAX ? note : "and more");
}

static bool is_among(const char *name, const char *names)
{
    CLEANUP(freep) char *list = xasprintf(" %s ", names ?: "");
    CLEANUP(freep) char *word = xasprintf(" %s ", name);

    return strstr(list, word);
}

/* Only names are shown: a value could be a password. */
void survey_note_rest(struct survey *survey, const struct xml *parent, const char *known)
{
    CLEANUP(freep) char *names = NULL;

    for (const struct xml *child = parent->first_child; child; child = child->next_sibling) {
        bool is_off = !child->first_child && text_equal(child->text, "0");

        if (!is_off && !is_among(child->name, known) && !is_among(child->name, names) &&
            strlen(names ?: "") < NAMES_SIZE_MAX)
            text_append(&names, "%s%s", names ? " " : "", child->name);
    }
    if (names)
        survey_note(survey, &survey->left_out, parent, "%s", names);
}

double survey_number(struct survey *survey, const struct xml *element)
{
    static const struct unit units[] = {{"%", 0.01}, {0}};
    double value;
    char *end;

    if (!element || !*element->text)
        return NAN;
    value = strtod(element->text, &end);
    if (!*end && isfinite(value))
        return value;
    if (quantity_parse(element->text, units, &value) < 0 || !isfinite(value)) {
        survey_note(survey, &survey->left_out, element,
                    "%s is not clearly a number, and BOINC was ignoring it", element->name);
        return NAN;
    }
    survey_note(survey, &survey->remarks, element,
                "BOINC was ignoring %s, which it cannot read as \"%.20s\"; taken as %g",
                element->name, element->text, value);
    return value;
}

int survey_count(struct survey *survey, const struct xml *element, int max)
{
    double value = survey_number(survey, element);

    if (!(value >= 0))
        return -1;
    if (value <= max && value == floor(value))
        return (int)value;
    survey_note(survey, &survey->left_out, element, "%s is not a whole number up to %d",
                element->name, max);
    return -1;
}

bool survey_flag(struct survey *survey, const struct xml *element)
{
    if (!element)
        return false;
    if (strcasecmp(element->text, "true") != 0 && strcasecmp(element->text, "yes") != 0)
        return !*element->text || strtod(element->text, NULL) != 0;
    survey_note(survey, &survey->remarks, element,
                "BOINC was ignoring %s, since it wants a 1 there; taken as 1", element->name);
    return true;
}

struct project *survey_project(struct survey *survey, const char *folder)
{
    for (size_t i = 0; i < survey->n_projects; i++)
        if (strcasecmp(survey->projects[i].folder, folder) == 0)
            return &survey->projects[i];
    if (survey->knows_projects)
        return NULL;

    struct project *project = ARRAY_APPEND(survey->projects, survey->n_projects);
    project->folder = xstrdup(folder);
    return project;
}

struct project *survey_project_at(struct survey *survey, const struct xml *url)
{
    CLEANUP(freep) char *canonical = boinc_url_canonical(url->text);

    if (!boinc_url_is_valid(url->text) || !boinc_url_is_valid(canonical)) {
        survey_note(survey, &survey->left_out, url, "%s is no project's address", url->name);
        return NULL;
    }

    CLEANUP(freep) char *folder = boinc_url_folder(url->text);
    struct project *project = survey_project(survey, folder);
    if (!project)
        survey_note(survey, &survey->left_out, url, "%s, which has no account here", url->text);
    else if (!project->url)
        project->url = TAKE(canonical);
    return project;
}

void exclusions_add(struct exclusion **list, size_t *count, const char *type, int device,
                    const char *application)
{
    *ARRAY_APPEND(*list, *count) =
        (struct exclusion){type, device, application && *application ? xstrdup(application) : NULL};
}

static void project_clear(struct project *project)
{
    for (size_t i = 0; i < project->n_applications; i++) {
        free(project->applications[i].name);
        free(project->applications[i].gpu_args);
        free(project->applications[i].cpu_args);
    }
    for (size_t i = 0; i < project->n_exclusions; i++)
        free(project->exclusions[i].application);
    free(project->applications);
    free(project->exclusions);
    free(project->folder);
    free(project->url);
    free(project->key);
    free(project->name);
    free(project->app_info);
}

void survey_clear(struct survey *survey)
{
    for (size_t i = 0; i < survey->n_projects; i++)
        project_clear(&survey->projects[i]);
    free(survey->projects);
    free(survey->file);
    free(survey->name);
    free(survey->ignored);
    free(survey->cuda_order);
    strv_free(survey->left_out);
    strv_free(survey->remarks);
}
