/* HOST:PORT, where an IPv6 host is in brackets. */
#include "lib/base/host_port.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

const char *host_port_split(const char *text, char **ret_host)
{
    const char *colon = strrchr(text, ':');

    if (!colon || colon == text || strpbrk(text, " \t/"))
        return NULL;

    const char *port = colon + 1;
    size_t digits = strspn(port, "0123456789");
    size_t bracket = text[0] == '[' && colon[-1] == ']';
    if (digits == 0 || port[digits] || strtoul(port, NULL, 10) > UINT16_MAX ||
        (!bracket && strpbrk(text, ":[]") != colon))
        return NULL;
    if (ret_host)
        *ret_host = xstrndup(text + bracket, (size_t)(colon - text) - 2 * bracket);
    return port;
}
