/* Landlock: a fence around other cards' device nodes, other jobs' processes, and their files. */
#pragma once

#include "lib/child/path_rules.h"

bool fence_is_available(void);

/* Whether fence_hide() also bars connecting to a socket. */
bool fence_bars_sockets(void);

/*
 * From now on, this process and its descendants cannot open the files at `paths`. Nor can they open
 * what appears later directly in a folder above one: Landlock can only allow, and only what exists.
 * Does nothing if none of them exists. `own_folder` stays open whatever is later mounted above it.
 */
int fence_raise(char *const *paths, const char *own_folder);

/*
 * Decided rules, for where there is no mount namespace. Names can still be listed. The folders
 * above a hidden path take no new entries, and what is hidden inside a shown path stays open.
 */
int fence_hide(const struct path_rules *rules);

/*
 * From now on, this process and its descendants cannot trace any other, nor reach its memory,
 * environment or files through /proc. With `may_mount` it can still start a container, on Linux
 * 6.12 and later. Never combine that with another fence: together they forbid renames across
 * folders.
 */
int fence_off_processes(bool may_mount);
