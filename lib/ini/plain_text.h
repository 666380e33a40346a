/* A text file without what an editor or a web page left in it. */
#pragma once

#include <stddef.h>

/*
 * As encoding_decode(). In the result every line ends in LF, unusual spaces are plain and invisible
 * characters are gone.
 */
int plain_text_decode(const char *bytes, size_t size, char **ret, char **error);
