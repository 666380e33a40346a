/* Our own programs as children. */
#include "lib/child/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/socket.h>

#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

struct helper {
    struct loop *loop;
    pid_t pid; /* 0 once reaped. */
    struct channel *channel;
    const struct helper_handlers *handlers;
    void *userdata;
};

char **helper_environment(void)
{
    char **environment = xcalloc(1, sizeof(char *));

    STRV_FOREACH(item, environ)
        if (!text_after(*item, "NOTIFY_SOCKET=") && !text_after(*item, "WATCHDOG_") &&
            !text_after(*item, "LISTEN_"))
            strv_add(&environment, *item);
    return environment;
}

static void on_message(json_t *message, void *userdata)
{
    struct helper *helper = userdata;

    helper->handlers->message(message, helper->userdata);
}

static void on_closed(int error, void *userdata)
{
    if (error < 0)
        helper_kill(userdata);
}

static void on_exited(int status, void *userdata)
{
    struct helper *helper = userdata;

    helper->pid = 0;
    channel_drain(helper->channel);
    helper->handlers->exited(status, helper->userdata);
}

static int spawn(char *const *argv, int channel_fd, pid_t *ret)
{
    CLEANUP(freep) char *program = path_of_program(argv[0]);
    CLEANUP(strv_freep) char **environment = helper_environment();
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t none;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, channel_fd, CHANNEL_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    /* Drivers print on standard output, where our own JSON may be going. */
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    sigemptyset(&none);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

    int r = posix_spawn(ret, program, &actions, &attributes, argv, environment);
    /* A worker that root started may be unable to reach its own folder. */
    if (r == EACCES && text_equal(argv[0], program_invocation_short_name))
        r = posix_spawn(ret, "/proc/self/exe", &actions, &attributes, argv, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return -r;
}

int helper_start(struct loop *loop, char *const *argv, const struct helper_handlers *handlers,
                 void *userdata, struct helper **ret)
{
    static const struct channel_handlers channel_handlers = {on_message, on_closed};
    int pair[2];

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair) < 0)
        return -errno;

    CLEANUP(closep) int theirs = pair[1];
    struct helper *helper = NEW(struct helper);
    helper->loop = loop;
    helper->handlers = handlers;
    helper->userdata = userdata;

    int r = channel_new(loop, pair[0], CHANNEL_MESSAGE_MAX, &channel_handlers, helper,
                        &helper->channel);
    if (r == 0)
        r = spawn(argv, theirs, &helper->pid);
    if (r < 0) {
        helper_free(helper);
        return r;
    }
    loop_watch_child(loop, helper->pid, on_exited, helper);
    *ret = helper;
    return 0;
}

void helper_send(struct helper *helper, json_t *message)
{
    channel_send(helper->channel, message);
}

void helper_finish(struct helper *helper)
{
    channel_finish(helper->channel);
}

void helper_kill(struct helper *helper)
{
    if (helper->pid > 0)
        kill(helper->pid, SIGKILL);
}

void helper_free(struct helper *helper)
{
    if (!helper)
        return;
    helper_kill(helper);
    loop_forget_child(helper->loop, helper->pid);
    channel_free(helper->channel);
    free(helper);
}
