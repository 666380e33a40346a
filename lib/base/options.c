/* Command lines, which argp reads. */
#include "lib/base/options.h"

#include "lib/base/alloc.h"
#include "lib/base/log.h"
#include "lib/base/strv.h"

error_t options_store(int key, char *value, struct argp_state *state)
{
    if (key < OPTION_KEY_BASE || key >= ARGP_KEY_END)
        return ARGP_ERR_UNKNOWN;

    void *member = (char *)state->input + (key - OPTION_KEY_BASE);
    char **word = state->argv + state->next - 1;

    /* As from a script's unset variable. */
    if (value && !*value)
        argp_error(state, "needs a value for %s", **word ? word[0] : word[-1]);
    if (value)
        *(const char **)member = value;
    else
        *(bool *)member = true;
    return 0;
}

/* argp's own help has no -h, and succeeds though it could not be written. */
static error_t give_help(int key, char *value, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->input;
    if (key != 'h')
        return ARGP_ERR_UNKNOWN;
    argp_state_help(state, stdout, ARGP_HELP_STD_HELP & ~ARGP_HELP_EXIT_OK);
    exit(fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

char **options_read(const struct argp *argp, const char *name, char **argv, void *input)
{
    static const struct argp_option help[] = {{"help", 'h', .flags = OPTION_HIDDEN},
                                              {"usage", .flags = OPTION_ALIAS | OPTION_HIDDEN},
                                              {0}};
    const struct argp whole = {help, give_help,
                               .children = (struct argp_child[]){{.argp = argp}, {0}}};
    char *command = argv[0];
    int first;

    argp_err_exit_status = EXIT_USAGE;
    argv[0] = (char *)name;
    if (argp_parse(&whole, (int)strv_length(argv), argv, ARGP_NO_HELP, &first, input) != 0)
        exit(EXIT_FAILURE);
    argv[0] = command;
    return argv + first;
}

int options_refuse(const char *command, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *what = xvasprintf(format, arguments);
    va_end(arguments);
    log_error("%s %s; see \"crunchbox %s --help\"", command, what, command);
    return EXIT_USAGE;
}
