/* Setting damaged entries of the state folder aside, unchanged, in a new folder within it. */
#pragma once

/*
 * Moves `name`, a path within the state folder, into `*aside`. That is allocated and made first if
 * it is NULL. -ENOENT if there is no such entry.
 */
int aside_move(const char *state_folder, const char *name, char **aside);
