/* HOST:PORT, where an IPv6 host is in brackets. */
#pragma once

/*
 * Returns the port's digits within `text`, or NULL if it has another form. Allocates the host
 * without its brackets, unless `ret_host` is NULL.
 */
const char *host_port_split(const char *text, char **ret_host);
