/* `crunchbox-kernel`, which `crunchbox kernel` hands its whole line to. */
#include <getopt.h>

#include "kernels/dropin/tool/tool.h"
#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

#define HELP                                                                    \
    "Usage: crunchbox kernel [OPTION...] new|build|pack NAME\n"                 \
    "Make a drop-in kernel or a variant, and get it ready to share.\n"          \
    "\n"                                                                        \
    "  --kernels DIR   The folder of drop-ins (the current one)\n"              \
    "  --host          For new: with host code\n"                               \
    "  --output FILE   For pack (NAME.tar.gz)\n"                                \
    "  --backend NAME  For pack: test and bench on this back end alone\n"       \
    "  --seconds N     For pack: the bench's time\n"                            \
    "\n"                                                                        \
    "new makes one that works. For a variant, NAME is KERNEL/STAGE/VARIANT.\n"  \
    "build compiles host code ahead of time, for a rig without a C compiler.\n" \
    "pack builds, tests and benches a kernel, and makes an archive of it with the reports.\n"

static const struct option options[] = {
    {"help", no_argument, NULL, 'h'},
    {"kernels", required_argument, NULL, 'k'},
    {"host", no_argument, NULL, 'c'},
    {"output", required_argument, NULL, 'o'},
    {"backend", required_argument, NULL, 'b'},
    {"seconds", required_argument, NULL, 's'},
    {0},
};

static const struct command {
    const char *name;
    const char *options; /* Their codes. */
    int (*run)(const struct tool_request *request, char **error);
} commands[] = {
    {"new", "kc", tool_new},
    {"build", "k", tool_build},
    {"pack", "kobs", tool_pack},
};

static void request_clear(struct tool_request *request)
{
    strv_free(request->test_options);
    strv_free(request->bench_options);
}

static void set_option(struct tool_request *request, int code)
{
    if (code == 'k')
        request->folder = optarg;
    else if (code == 'c')
        request->with_host = true;
    else if (code == 'o')
        request->output = optarg;
    else if (code == 'b')
        strv_take(&request->test_options, xasprintf("--backend=%s", optarg));
    else
        strv_take(&request->bench_options, xasprintf("--seconds=%s", optarg));
}

static int refuse(const char *what, const char *word)
{
    log_error("kernel %s%s; see \"crunchbox kernel --help\"", what, word);
    return EXIT_USAGE;
}

/* `given` holds the codes of the options. */
static int run(const char *name, const char *given, const struct tool_request *request)
{
    CLEANUP(freep) char *error = NULL;

    for (const struct command *command = commands; command < commands + ARRAY_SIZE(commands);
         command++) {
        if (!text_equal(command->name, name))
            continue;
        if (given[strspn(given, command->options)])
            return refuse("was given an option that is not for ", name);
        if (command->run(request, &error) == 0)
            return EXIT_SUCCESS;
        log_error("%s", error);
        return EXIT_FAILURE;
    }
    return refuse("has no command ", name);
}

int main(int argc, char **argv)
{
    CLEANUP(request_clear) struct tool_request request = {.folder =
                                                              getenv(KERNELS_VARIABLE) ?: "."};
    CLEANUP(freep) char *given = xstrdup("");
    int code;

    while ((code = getopt_long(argc, argv, ":h", options, NULL)) >= 0) {
        if (code == 'h')
            return fputs(HELP, stdout) < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
        if (code == '?')
            return refuse("has no option ", argv[optind - 1]);
        if (code == ':' || (optarg && !*optarg))
            return refuse("needs a value for each option but --host", "");
        set_option(&request, code);
        text_append(&given, "%c", code);
    }
    /* The first word is "kernel". */
    if (argc - optind != 3)
        return refuse("needs new, build or pack, and a NAME", "");

    CLEANUP(freep) char *name = text_lower(argv[optind + 2]);
    request.name = name;
    return run(argv[optind + 1], given, &request);
}
