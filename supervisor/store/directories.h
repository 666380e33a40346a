/* The directories that jobs have worked in, so that one which goes missing is not taken for new. */
#pragma once

#include <sys/types.h>

#include "supervisor/store/settings.h"

/* Zero-initialise it but for the first two. */
struct directories {
    struct settings *settings;
    const char *state_folder;
    json_t *draft; /* With changes that directories_save() has yet to store, or NULL. */
};

/* What one user of a directory last saw of it. Zero-initialise it. */
struct directory_sighting {
    dev_t device;
    ino_t inode;
    bool has_files; /* Or has had. */
};

enum directory_state {
    DIRECTORY_FINE,     /* As it was, or never used. */
    DIRECTORY_REPLACED, /* Another has taken its place since the last look. */
    DIRECTORY_LOST, /* From the state folder or /tmp, so no disk will bring it back. Told once. */
    DIRECTORY_MISSING,
    DIRECTORY_UNMOUNTED, /* Whatever is at its path lies under the bare mount point. */
};

enum directory_state directories_look(struct directories *directories, const char *path,
                                      struct directory_sighting *sighting);

/* Where the disk of a known directory was mounted. Borrowed until the next look. */
const char *directories_mount_point(const struct directories *directories, const char *path);

/* Lets it be made anew. */
void directories_forget(struct directories *directories, const char *path);

/* Call after each batch of looks. */
void directories_save(struct directories *directories);
