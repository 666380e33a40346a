/* A text file, however an editor saved it, as UTF-8. */
#pragma once

#include <stddef.h>

/*
 * Reads UTF-8, UTF-16 and UTF-32, and takes stray bytes in UTF-8 as Windows-1252. In the allocated
 * result every line ends in LF, unusual spaces are plain and invisible characters are gone.
 * Fails with -EILSEQ, and "what is wrong; what to do" in `error`.
 */
int encoding_decode(const char *bytes, size_t size, char **ret, char **error);

/* Such as "UTF-16LE", or NULL if the file's code units are bytes. */
const char *encoding_wide_name(const char *bytes, size_t size);
