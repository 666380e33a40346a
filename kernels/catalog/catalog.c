/* The built-in kernels. */
#include "kernels/catalog/catalog.h"

#include <stddef.h>
#include <strings.h>

#include "kernels/collatz/parameters.h"
#include "kernels/multibeam/parameters.h"

const struct kernel_info *const catalog[] = {&collatz_info, &multibeam_info, NULL};

const struct kernel_info *catalog_find(const char *name)
{
    for (const struct kernel_info *const *info = catalog; *info; info++)
        if (strcasecmp((*info)->name, name) == 0)
            return *info;
    return NULL;
}
