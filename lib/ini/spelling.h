/* Finding the known word that a mistyped one is nearest to. */
#pragma once

#include <stdbool.h>

/* Start with only `word` set, and offer each known word. */
struct spelling {
    const char *word;
    const char *nearest; /* NULL until one is offered. */
    unsigned distance;   /* In slips of the finger, ignoring case. */
};

void spelling_offer(struct spelling *spelling, const char *known);

/* Whether the nearest word is so near that it was probably meant. */
bool spelling_is_close(const struct spelling *spelling);
