/*
 * A kernel's files as they were when the supervisor loaded its profile. A worker that finds them so
 * keeps a copy in the cache of code, for the workers that start after an edit.
 */
#pragma once

#include "kernels/dropin/contents.h"

enum loaded_origin {
    LOADED_FROM_FOLDER,
    LOADED_FROM_COPY, /* The folder has changed since. */
    LOADED_LOST,      /* It has, and there is no copy: the contents have no files. */
};

/* Without a supervisor's stamp in the environment, it is contents_read(). */
enum loaded_origin loaded_read(const char *kernels_folder, const char *name, struct contents *ret);
