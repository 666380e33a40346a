/* The page's listening socket. */
#pragma once

/*
 * Binds HOST:PORT, where an IPv6 host is in brackets and port 0 means any. `*ret_url` is allocated,
 * and is where a browser on this machine finds the page.
 */
int listener_open(const char *address, int *ret_fd, char **ret_url, char **error);
