/* crunchbox import: a program of its own, so that the supervisor links no XML parser. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/options.h"
#include "lib/base/strv.h"
#include "supervisor/hardware/monitor.h"
#include "supervisor/kinds/boinc/import/draft.h"

static const struct argp_option options[] = {
    {"hardware", OPTION_KEY_BASE, "FILE", .doc = "Use a rig described as by \"probe --json\""},
    {0}};

static const struct argp argp = {
    options, options_store, "PATH",
    .doc = "Turn a BOINC data folder, or one of its files, into a profile."};

static int import(const char *path, const char *hardware)
{
    CLEANUP(survey_clear) struct survey survey = {0};
    CLEANUP(rig_freep) struct rig *rig = NULL;
    CLEANUP(freep) char *error = NULL;

    if (survey_read(&survey, path, &error) < 0 ||
        monitor_look_once(hardware, NULL, &rig, &error) < 0) {
        log_error("%s", error);
        return EXIT_FAILURE;
    }
    survey.rig = rig;

    CLEANUP(draft_clear) struct draft draft = draft_new(&survey);
    CLEANUP(freep) char *profile = draft_print(&draft, &survey, path);
    if (fputs(profile, stdout) < 0 || fflush(stdout) != 0) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    if (survey.remarks || survey.left_out)
        log_info("read the comments at the top of the profile: %zu to check, %zu not carried over",
                 strv_length(survey.remarks), strv_length(survey.left_out));
    return EXIT_SUCCESS;
}

int main(int argc, char **argv)
{
    const char *hardware = NULL;
    char **operands = options_read(&argp, "crunchbox import", argv + (argc > 1), &hardware);

    if (strv_length(operands) != 1)
        return options_refuse("import", "needs one PATH");
    return import(operands[0], hardware);
}
