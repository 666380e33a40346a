/* The folder that holds all that a rig remembers, and the way to its supervisor. */
#pragma once

/* Allocates the absolute path: `given`, else the system service's, else the user's own. */
char *state_folder_choose(const char *given);

/* Makes the folder and takes it for this process. Returns a descriptor to keep open. */
int state_folder_lock(const char *folder, char **error);

/* Returns the listening control socket, which does not block. Hold the lock first. */
int state_folder_listen(const char *folder, char **error);
void state_folder_unlisten(const char *folder);

/* Returns a connection to the supervisor. -ESRCH if none runs there. */
int state_folder_connect(const char *folder, char **error);
