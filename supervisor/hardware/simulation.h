/* A hardware file, which is read again every second. */
#pragma once

#include "lib/base/json.h"
#include "lib/loop/loop.h"

struct simulation;

/* Fails for a bad file. `changed` is called whenever a later, different, good one is read. */
int simulation_new(struct loop *loop, const char *path, void (*changed)(void *userdata),
                   void *userdata, struct simulation **ret, char **error);
void simulation_free(struct simulation *simulation);

/* The last good description, borrowed. */
json_t *simulation_description(const struct simulation *simulation);

/* A card's entry in it, by full address, or NULL. */
const json_t *simulation_card(const struct simulation *simulation, const char *address);

/* What is wrong with the file now, or NULL. */
const char *simulation_trouble(const struct simulation *simulation);
