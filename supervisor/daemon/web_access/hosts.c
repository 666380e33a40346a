/* Which host names the page answers to. */
#include "supervisor/daemon/web_access/hosts.h"

#include <arpa/inet.h>

#include "lib/base/alloc.h"
#include "lib/base/strv.h"
#include "lib/base/text.h"

static bool is_local_name(const char *name)
{
    static const char *const endings[] = {".local",    ".localhost", ".localdomain", ".lan",
                                          ".internal", ".home",      ".home.arpa"};
    size_t length = strlen(name);

    for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
        if (length > strlen(endings[i]) &&
            strcasecmp(name + length - strlen(endings[i]), endings[i]) == 0)
            return true;
    return !strchr(name, '.');
}

bool hosts_allow(const char *header, char *const *names)
{
    struct in6_addr address;

    if (!header)
        return true;
    if (*header == '[') {
        CLEANUP(freep) char *inside = xstrndup(header + 1, strcspn(header + 1, "]"));

        return inet_pton(AF_INET6, inside, &address) == 1;
    }

    size_t length = strcspn(header, ":");
    CLEANUP(freep) char *name = xstrndup(header, length - (length && header[length - 1] == '.'));
    STRV_FOREACH(listed, names)
        if (strcasecmp(*listed, name) == 0)
            return true;
    return inet_pton(AF_INET, name, &address) == 1 || is_local_name(name);
}
