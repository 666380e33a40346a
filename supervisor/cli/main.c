/* The `crunchbox` command line: one row for each command. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>

#include "lib/base/file.h"
#include "lib/base/log.h"
#include "lib/base/text.h"
#include "lib/ini/spelling.h"
#include "supervisor/cli/cli.h"

#define VERSION "0.1.0"
#define TARGET "[JOB | SLOT | gpu:ID]"

enum option_bit {
    OPTION_STATE = 1 << 8,
    OPTION_HARDWARE = 1 << 9,
    OPTION_LISTEN = 1 << 10,
    OPTION_TASK_USER = 1 << 11,
    OPTION_WEB_USER = 1 << 12,
    OPTION_JSON = 1 << 13,
    OPTION_STRICT = 1 << 14,
    OPTION_UNTIL_DONE = 1 << 15,
    OPTION_LINES = 1 << 16,
    OPTION_BACKEND = 1 << 17,
    OPTION_GPUS = 1 << 18,
    OPTION_SECONDS = 1 << 19,
    OPTION_KERNELS = 1 << 20,
    OPTION_FORCE = 1 << 21,
};

enum operand_rule {
    OPERAND_NONE,
    OPERAND_OPTIONAL,
    OPERAND_REQUIRED,
};

struct command {
    const char *name;
    const char *operand_text;
    const char *summary;
    enum operand_rule operand;
    int options;
    int (*run)(const struct invocation *invocation);
    const char *program; /* In place of `run`: another of our programs takes the whole line. */
    int (*run_words)(char **words); /* Or this does. */
};

/* clang-format off */
static const struct command commands[] = {
    { "check", "PROFILE", "Show the plan and start nothing", OPERAND_REQUIRED,
      .options = OPTION_HARDWARE | OPTION_JSON | OPTION_STRICT | OPTION_STATE, .run = cli_check },
    { "run", "PROFILE", "Run the profile's jobs, and serve the status page", OPERAND_REQUIRED,
      .options = OPTION_STATE | OPTION_HARDWARE | OPTION_LISTEN | OPTION_UNTIL_DONE |
                 OPTION_TASK_USER | OPTION_WEB_USER, .run = cli_run },
    { "status", "", "Show what each card and slot is doing",
      .options = OPTION_STATE | OPTION_JSON, .run = cli_status },
    { "results", "", "List the finished units",
      .options = OPTION_STATE | OPTION_JSON, .run = cli_results },
    { "logs", "[SLOT]", "Show what has happened, or a slot's output", OPERAND_OPTIONAL,
      .options = OPTION_STATE | OPTION_JSON | OPTION_LINES, .run = cli_logs },
    { "pause", TARGET, "Stop computing at once, and lose nothing", OPERAND_OPTIONAL,
      .options = OPTION_STATE | OPTION_JSON, .run = cli_order },
    { "resume", TARGET, "End a pause, a drain or a quarantine", OPERAND_OPTIONAL,
      .options = OPTION_STATE | OPTION_JSON, .run = cli_order },
    { "drain", TARGET, "Let the current work end, and then pause", OPERAND_OPTIONAL,
      .options = OPTION_STATE | OPTION_JSON, .run = cli_order },
    { "restart", TARGET, "Stop tasks cleanly and start them again", OPERAND_OPTIONAL,
      .options = OPTION_STATE | OPTION_JSON, .run = cli_order },
    { "reload", "", "Read the profile again, and restart only what changed",
      .options = OPTION_STATE | OPTION_JSON, .run = cli_reload },
    { "dismiss", "", "End the notices of what damage to the database has cost",
      .options = OPTION_STATE | OPTION_JSON, .run = cli_dismiss },
    { "password", "", "Make a hash for [web] password", .program = "crunchbox-password" },
    { "renumber", "", "Forget missing cards, and number the rest in PCI order",
      .options = OPTION_STATE | OPTION_FORCE, .run = cli_renumber },
    { "probe", "", "Describe this rig's cores and cards",
      .options = OPTION_HARDWARE | OPTION_JSON | OPTION_STATE, .run = cli_probe },
    { "network", "PROFILE", "Print the host name and [network] as JSON", OPERAND_REQUIRED,
      .run = cli_network },
    { "selftest", "[KERNEL]", "Check each card and the CPU against known answers", OPERAND_OPTIONAL,
      .options = OPTION_BACKEND | OPTION_GPUS | OPTION_SECONDS | OPTION_KERNELS | OPTION_STATE |
                 OPTION_JSON, .run = cli_selftest },
    { "bench", "[KERNEL]", "Find, report and remember the fastest settings", OPERAND_OPTIONAL,
      .options = OPTION_BACKEND | OPTION_GPUS | OPTION_SECONDS | OPTION_KERNELS | OPTION_STATE |
                 OPTION_JSON, .run = cli_bench },
    { "compute", "KERNEL [KEY=VALUE...]", "Run one unit in the foreground",
      .run_words = cli_compute },
    { "kernel", "new|build|pack NAME", "Make a drop-in kernel, or get it ready to share",
      .program = "crunchbox-kernel" },
    { "import", "PATH", "Turn a BOINC data folder, or one of its files, into a profile",
      .program = "crunchbox-import" },
    { "compare", "RESULT REFERENCE", "Check a MultiBeam result against another",
      .program = "crunchbox-compare" },
};
/* clang-format on */

static const struct {
    const char *name;
    const char *value_text;
    enum option_bit bit;
    const char *summary;
} options[] = {
    {"state", "DIR", OPTION_STATE, "The folder for results, logs and checkpoints"},
    {"hardware", "FILE", OPTION_HARDWARE, "Use a rig described as by \"probe --json\""},
    {"listen", "HOST:PORT", OPTION_LISTEN, "Serve the status page there; port 0 takes any"},
    {"task-user", "NAME", OPTION_TASK_USER, "As root, run tasks as that user; root only if named"},
    {"web-user", "NAME", OPTION_WEB_USER, "Likewise for the web process"},
    {"lines", "N", OPTION_LINES, "Show the last N, up to 5000 (200)"},
    {"backend", "NAME", OPTION_BACKEND, "Only cpu, cuda or opencl"},
    {"gpus", "LIST", OPTION_GPUS, "Only these cards, by index, PCI address or UUID"},
    {"seconds", "N", OPTION_SECONDS, "The time for each kernel on each device"},
    {"kernels", "DIR", OPTION_KERNELS, "The folder of drop-in kernels"},
    {"force", NULL, OPTION_FORCE, "Go ahead even if jobs change cards"},
    {"json", NULL, OPTION_JSON, "Print one JSON document"},
    {"strict", NULL, OPTION_STRICT, "Fail on warnings too"},
    {"until-done", NULL, OPTION_UNTIL_DONE, "Exit once no slot has work left"},
};

static void print_commands(FILE *stream)
{
    fputs("Usage: crunchbox COMMAND [OPTION...]\n\n", stream);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
        fprintf(stream, "  %-9s %-22s %s\n", commands[i].name, commands[i].operand_text,
                commands[i].summary);
    fputs("\n\"crunchbox COMMAND --help\" lists a command's options.\n", stream);
}

static void print_command(const struct command *command)
{
    printf("Usage: crunchbox %s [OPTION...] %s\n%s.\n\n", command->name, command->operand_text,
           command->summary);
    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        if (command->options & options[i].bit)
            printf("  --%-10s %-10s %s\n", options[i].name, options[i].value_text ?: "",
                   options[i].summary);
}

static void set_option(struct invocation *invocation, enum option_bit bit, const char *value)
{
    switch (bit) {
    case OPTION_STATE:
        invocation->state = value;
        break;
    case OPTION_HARDWARE:
        invocation->hardware = value;
        break;
    case OPTION_LISTEN:
        invocation->listen = value;
        break;
    case OPTION_TASK_USER:
        invocation->task_user = value;
        break;
    case OPTION_WEB_USER:
        invocation->web_user = value;
        break;
    case OPTION_LINES:
        invocation->lines = value;
        break;
    case OPTION_BACKEND:
        invocation->backend = value;
        break;
    case OPTION_GPUS:
        invocation->gpus = value;
        break;
    case OPTION_SECONDS:
        invocation->seconds = value;
        break;
    case OPTION_KERNELS:
        invocation->kernels = value;
        break;
    case OPTION_FORCE:
        invocation->force = true;
        break;
    case OPTION_JSON:
        invocation->json = true;
        break;
    case OPTION_STRICT:
        invocation->strict = true;
        break;
    case OPTION_UNTIL_DONE:
        invocation->until_done = true;
        break;
    }
}

static int refuse(const struct command *command, const char *what, const char *word)
{
    log_error("%s %s %s; see \"crunchbox %s --help\"", command->name, what, word, command->name);
    return EXIT_USAGE;
}

/* `argv[0]` is the command's name. */
static int invoke(const struct command *command, int argc, char **argv)
{
    struct option allowed[ARRAY_SIZE(options) + 2] = {{"help", no_argument, NULL, 'h'}};
    struct invocation invocation = {.command = command->name};
    size_t n_allowed = 1;
    int found;

    for (size_t i = 0; i < ARRAY_SIZE(options); i++)
        if (command->options & options[i].bit)
            allowed[n_allowed++] = (struct option){options[i].name, options[i].value_text != NULL,
                                                   NULL, options[i].bit};
    while ((found = getopt_long(argc, argv, ":h", allowed, NULL)) >= 0) {
        if (found == 'h') {
            print_command(command);
            return EXIT_SUCCESS;
        }
        if (found == '?')
            return refuse(command, "has no option", argv[optind - 1]);
        if (found == ':' || (optarg && !*optarg))
            return refuse(command, "needs a value for", argv[optind - (*argv[optind - 1] ? 1 : 2)]);
        set_option(&invocation, found, optarg);
    }
    if (optind < argc && command->operand != OPERAND_NONE)
        invocation.operand = argv[optind++];
    if (optind < argc)
        return refuse(command, "does not expect", argv[optind]);
    /* As from a script's unset variable, which must not come to mean the whole rig. */
    if (text_same(invocation.operand, ""))
        return refuse(command, "does not expect", "an empty word");
    if (!invocation.operand && command->operand == OPERAND_REQUIRED)
        return refuse(command, "needs a", command->operand_text);
    return command->run(&invocation);
}

static int hand_over(const struct command *command, char **argv)
{
    CLEANUP(freep) char *program = path_of_program(command->program);

    argv[0] = program;
    execv(program, argv);
    log_error("cannot run %s: %s", program, strerror(errno));
    return EXIT_FAILURE;
}

static int run_command(int argc, char **argv)
{
    struct spelling spelling = {.word = argv[1]};

    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (text_equal(argv[1], commands[i].name) && commands[i].run_words)
            return commands[i].run_words(argv + 1);
        if (text_equal(argv[1], commands[i].name))
            return commands[i].program ? hand_over(&commands[i], argv)
                                       : invoke(&commands[i], argc - 1, argv + 1);
        spelling_offer(&spelling, commands[i].name);
    }
    if (spelling_is_close(&spelling))
        log_error("there is no command \"%s\"; did you mean \"%s\"?", argv[1], spelling.nearest);
    else
        log_error("there is no command \"%s\"; see \"crunchbox --help\"", argv[1]);
    return EXIT_USAGE;
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_commands(stderr);
        return EXIT_USAGE;
    }
    if (argc == 3 && text_equal(argv[1], "help"))
        return run_command(3, (char *[]){argv[0], argv[2], "--help", NULL});
    if (text_equal(argv[1], "--help") || text_equal(argv[1], "-h") || text_equal(argv[1], "help")) {
        print_commands(stdout);
        return EXIT_SUCCESS;
    }
    if (text_equal(argv[1], "--version")) {
        puts("crunchbox " VERSION);
        return EXIT_SUCCESS;
    }
    return run_command(argc, argv);
}

int main(int argc, char **argv)
{
    int status = dispatch(argc, argv);

    if (fflush(stdout) != 0 || ferror(stdout)) {
        log_error("cannot write the output: %s", strerror(errno));
        return EXIT_FAILURE;
    }
    return status;
}
