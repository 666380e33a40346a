/* `crunchbox-worker`: its commands and their options. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "kernels/api/dropin_files.h"
#include "kernels/dropin/guard.h"
#include "kernels/runtime/worker/invocation.h"
#include "kernels/runtime/worker/trial.h"
#include "kernels/runtime/worker/unprivileged.h"
#include "lib/base/cpuset.h"
#include "lib/base/log.h"
#include "lib/base/text.h"

enum option_code {
    OPTION_HELP = 'h',
    OPTION_BACKEND = 256,
    OPTION_GPUS,
    OPTION_THREADS,
    OPTION_KERNELS,
    OPTION_SIMULATED,
    OPTION_JSON,
    OPTION_TUNING,
    OPTION_SECONDS,
    OPTION_THOROUGH,
};

static const struct option compute_options[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"backend", required_argument, NULL, OPTION_BACKEND},
    {"gpus", required_argument, NULL, OPTION_GPUS},
    {"threads", required_argument, NULL, OPTION_THREADS},
    {"kernels", required_argument, NULL, OPTION_KERNELS},
    {"json", no_argument, NULL, OPTION_JSON},
    {0},
};

static const struct option serve_options[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"backend", required_argument, NULL, OPTION_BACKEND},
    {"gpu", required_argument, NULL, OPTION_GPUS},
    {"simulated", no_argument, NULL, OPTION_SIMULATED},
    {"tuning", required_argument, NULL, OPTION_TUNING},
    {0},
};

static const struct option trial_options[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"backend", required_argument, NULL, OPTION_BACKEND},
    {"gpu", required_argument, NULL, OPTION_GPUS},
    {"settings", required_argument, NULL, OPTION_TUNING},
    {"thorough", no_argument, NULL, OPTION_THOROUGH},
    {0},
};

static const struct option tune_options[] = {
    {"help", no_argument, NULL, OPTION_HELP},
    {"backend", required_argument, NULL, OPTION_BACKEND},
    {"gpu", required_argument, NULL, OPTION_GPUS},
    {"seconds", required_argument, NULL, OPTION_SECONDS},
    {0},
};

static const struct command {
    const char *name;
    const char *program; /* As the user would type it. */
    const struct option *options;
    int (*run)(const struct worker_invocation *invocation);
    const char *help;
} commands[] = {
    {"compute", "crunchbox", compute_options, worker_compute,
     "Run one unit in the foreground.\n"
     "\n"
     "  --backend NAME  cpu, cuda or opencl (cpu; with --gpus, cuda or else opencl)\n"
     "  --gpus LIST     Cards by index, PCI address or UUID, or all (the first). Several share\n"
     "                  the unit. cpu:0,cpu:1 names CPU-type OpenCL devices\n"
     "  --threads N     Threads on the CPU (one for each cpu that it may use)\n"
     "  --kernels DIR   The folder of drop-in kernels\n"
     "  --state DIR     The rig's folder, whose indexes and limits of heat apply\n"
     "  --json          Print one JSON document\n"
     "\n"
     "collatz takes start (2^71), count (2^32), and the classic arguments such as L13 I8 S1:\n"
     "  crunchbox compute collatz start=2^71+5 count=1000000\n"
     "multibeam takes the files input, output and replay (a result, to run only its pairs):\n"
     "  crunchbox compute multibeam input=unit.wu output=unit.sah\n"},
    {"serve", "crunchbox-worker", serve_options, worker_serve,
     "Work on the units that a supervisor hands out on descriptor 3.\n"
     "\n"
     "  --backend NAME  cpu, cuda or opencl (cpu; with --gpu, cuda or else opencl)\n"
     "  --gpu PCI       The card\n"
     "  --simulated     The card is made up\n"
     "  --tuning JSON   What the bench has found\n"},
    {"trial", "crunchbox-worker", trial_options, worker_trial,
     "Test one setting, and measure it as asked on descriptor 3.\n"},
    {"tune", "crunchbox-worker", tune_options, worker_tune,
     "Search for the best settings, and report on descriptor 3.\n"},
};

static int read_threads(const char *text, unsigned *ret, char **error)
{
    char *end;
    long count = strtol(text, &end, 10);

    if (*end || count < 1 || count > CPUS_MAX)
        return fail(error, -EINVAL, "takes 1 to %d for --threads, not \"%s\"", CPUS_MAX, text);
    *ret = (unsigned)count;
    return 0;
}

/* `code` is what getopt_long() found in `word`. */
static int set_option(struct worker_invocation *invocation, int code, const char *word,
                      char **error)
{
    switch (code) {
    case OPTION_BACKEND:
        if (backend_parse(optarg, &invocation->backend) < 0)
            return fail(error, -EINVAL, "takes cpu, cuda or opencl for --backend, not \"%s\"",
                        optarg);
        return 0;
    case OPTION_GPUS:
        if (invocation->gpus)
            return fail(error, -EINVAL, "takes one list of cards");
        invocation->gpus = optarg;
        return 0;
    case OPTION_THREADS:
        return read_threads(optarg, &invocation->threads, error);
    case OPTION_KERNELS:
        setenv(KERNELS_VARIABLE, optarg, true);
        return 0;
    case OPTION_SIMULATED:
        invocation->simulated = true;
        return 0;
    case OPTION_JSON:
        invocation->json = true;
        return 0;
    case OPTION_TUNING:
        json_decref(invocation->tuning);
        invocation->tuning = json_loads(optarg, 0, NULL);
        return invocation->tuning ? 0 : fail(error, -EINVAL, "takes JSON, not %s", optarg);
    case OPTION_SECONDS:
        invocation->seconds = strtod(optarg, NULL);
        return invocation->seconds > 0 ? 0 : fail(error, -EINVAL, "takes a time for --seconds");
    case OPTION_THOROUGH:
        invocation->thorough = true;
        return 0;
    case ':':
        return fail(error, -EINVAL, "needs a value for %s", word);
    default:
        return fail(error, -EINVAL, "has no option %s", word);
    }
}

static int refuse(const struct command *command, const char *what)
{
    log_error("%s %s; see \"%s %s --help\"", command->name, what, command->program, command->name);
    return EXIT_USAGE;
}

/* `argv[0]` is the command's name. */
static int invoke(const struct command *command, int argc, char **argv)
{
    CLEANUP(invocation_clear) struct worker_invocation invocation = {0};
    CLEANUP(freep) char *error = NULL;
    int code;

    while ((code = getopt_long(argc, argv, ":h", command->options, NULL)) >= 0) {
        if (code == OPTION_HELP) {
            printf("Usage: %s %s [OPTION...] KERNEL [KEY=VALUE...] [ARG...]\n%s", command->program,
                   command->name, command->help);
            return EXIT_SUCCESS;
        }
        if (set_option(&invocation, code, argv[optind - 1], &error) < 0)
            return refuse(command, error);
    }
    if (optind == argc)
        return refuse(command, "needs a KERNEL");
    if (command->run != worker_compute)
        guard_use_channel();
    if (invocation_read_operands(&invocation, argv + optind, &error) < 0 ||
        unprivileged_enter(&invocation, &error) < 0) {
        guard_tell(error);
        return EXIT_FAILURE;
    }
    return command->run(&invocation);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; argc > 1 && i < ARRAY_SIZE(commands); i++)
        if (text_equal(argv[1], commands[i].name))
            return invoke(&commands[i], argc - 1, argv + 1);
    log_error("crunchbox starts this program itself; see \"crunchbox compute --help\"");
    return EXIT_USAGE;
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    log_error("cannot write the output: %s", strerror(errno));
    return EXIT_FAILURE;
}
