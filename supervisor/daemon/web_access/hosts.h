/*
 * The guard against DNS rebinding, in which a web site points its own name at the rig and has a
 * visitor's browser talk to it. Such a name is always a public one. Pure.
 */
#pragma once

#include <stdbool.h>

/*
 * Whether a Host header is an address, a name that only a local network can have, or one of
 * `names`. NULL passes, since every browser sends one.
 */
bool hosts_allow(const char *header, char *const *names);
