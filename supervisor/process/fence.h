/* A Landlock fence around other cards' device nodes. */
#pragma once

#include <stdbool.h>

bool fence_is_available(void);

/*
 * From now on, this process and its descendants cannot open the files at `paths`. Nor can they open
 * what appears later directly in a folder above one: Landlock can only allow, and only what exists.
 * Does nothing if none of them exists.
 */
int fence_raise(char *const *paths);
