/* Stands in for helper processes, so that an input can speak for them. */
#pragma once

#include "lib/child/helper.h"

/* The newest one that has `word` in its command line, or NULL. */
struct helper *fake_helper_find(const char *word);

/* The last message that it was sent, borrowed, or NULL. */
json_t *fake_helper_heard(const struct helper *helper);

void fake_helper_say(struct helper *helper, json_t *message);
void fake_helper_exit(struct helper *helper, int status);
