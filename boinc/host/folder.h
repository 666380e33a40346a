/* The client's data folder, which is the working directory. */
#pragma once

#include "boinc/host/order.h"

/* Makes it private, and returns a descriptor that holds it against other hosts and clients. */
int folder_lock(char **error);

/*
 * Writes all that must be there before the client starts. `*ret_password` is for GUI RPC. Adds to
 * the object `switching` the folder name of each project whose change of `app_info` must wait.
 */
int folder_prepare(const struct order *order, json_t *switching, char **ret_password, char **error);

/* Each writes a file unless it is that already, and then returns 1. */
int folder_write(const char *path, const char *bytes, size_t size, mode_t mode, char **error);

/* For one of the files that owners write too. Theirs is kept beside it. */
int folder_configure(const char *path, const char *text, char **error);
