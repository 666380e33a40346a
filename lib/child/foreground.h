/* Giving up root in a command that runs a kernel or a compiler. For anyone else these do nothing.
 */
#pragma once

#include <sys/types.h>

/*
 * Becomes the tasks' user, who keeps sight of `paths` through closed folders where the system
 * allows. Fails, with the cure, if that user cannot read one of them. Needs a single thread.
 */
int foreground_drop_root(char *const *paths, char **error);

/* A file that is written as the tasks' user, and put in its place by a child that stays root. */
struct diversion {
    char *path;
    char *draft;
    pid_t pid;
    int fd;
};

/* Call it before dropping root, and then write `draft`. `*ret` is NULL if there is none to drop. */
int diversion_new(const char *path, struct diversion **ret, char **error);
int diversion_deliver(struct diversion *diversion, char **error);
void diversion_free(struct diversion *diversion);

/* Runs `make` as the tasks' user, in a child if need be, and hands back the bytes that it made. */
int foreground_call(int (*make)(const void *input, char **ret, size_t *ret_size, char **error),
                    const void *input, char **ret, size_t *ret_size, char **error);
