/* crunchbox import: a program of its own, so that the supervisor links no XML parser. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <string.h>

#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "supervisor/hardware/monitor.h"
#include "supervisor/kinds/boinc/import/draft.h"

#define USAGE                                                            \
    "Usage: crunchbox import [OPTION...] PATH\n"                         \
    "Turn a BOINC data folder, or one of its files, into a profile.\n\n" \
    "  --hardware   FILE       Use a rig described as by \"probe --json\"\n"

static int refuse(const char *what)
{
    log_error("import %s; see \"crunchbox import --help\"", what);
    return EXIT_USAGE;
}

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

/* The first argument is the command's name. */
int main(int argc, char **argv)
{
    static const struct option options[] = {
        {"help", no_argument, NULL, 'h'}, {"hardware", required_argument, NULL, 'H'}, {0}};
    const char *hardware = NULL;

    for (int found; (found = getopt_long(argc, argv, ":h", options, NULL)) >= 0;) {
        if (found == 'h') {
            fputs(USAGE, stdout);
            return EXIT_SUCCESS;
        }
        if (found != 'H')
            return refuse("has only the option --hardware FILE");
        hardware = optarg;
    }
    if (argc - optind != 2)
        return refuse("needs one PATH");
    return import(argv[optind + 1], hardware);
}
