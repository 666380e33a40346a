/* Makes well-formed XML of what BOINC's programs and their users write. */
#pragma once

#include <stddef.h>

#include "lib/boinc/xml.h"

/*
 * Allocates a UTF-8 document whose root holds all that `bytes` holds, line for line. Tag names are
 * in lower case, and attributes, comments and declarations are gone. Fails with -EILSEQ.
 */
int xml_mend(const char *bytes, size_t size, char **ret, struct xml_flaws *flaws);
