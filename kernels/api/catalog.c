/* The built-in kernels. */
#include "kernels/api/catalog.h"

#include <stddef.h>
#include <strings.h>

#include "kernels/api/collatz_parameters.h"
#include "kernels/api/manifest.h"
#include "kernels/api/multibeam_parameters.h"

const struct kernel_info *const catalog[] = {&collatz_info, &multibeam_info, NULL};

const struct kernel_info *catalog_find(const char *name)
{
    for (const struct kernel_info *const *info = catalog; *info; info++)
        if (strcasecmp((*info)->name, name) == 0)
            return *info;
    return NULL;
}

int catalog_check_parameter(const struct kernel_info *info, const char *name, const char *value,
                            char **error)
{
    if (info->manifest)
        return manifest_check_parameter(info->manifest, name, value, error);
    return info->check_parameter(name, value, error);
}

int catalog_range(const struct kernel_info *info, char *const *parameters, struct kernel_range *ret,
                  char **error)
{
    if (info->manifest)
        return manifest_range(info->manifest, parameters, ret, error);
    return info->range(parameters, ret, error);
}
