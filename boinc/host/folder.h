/* The client's data folder, which is the working directory. */
#pragma once

#include "boinc/host/order.h"

/* Makes it private, and returns a descriptor that holds it against other hosts and clients. */
int folder_lock(char **error);

/* Writes all that must be there before the client starts. `*ret_password` is for GUI RPC. */
int folder_prepare(const struct order *order, char **ret_password, char **error);

/* Writes a private file unless it holds `text` already. Returns 1 if it did. */
int folder_update(const char *path, const char *text, char **error);
