/* A task's standard output and error. However much it writes, it gets a small share of our time. */
#pragma once

#include "lib/loop/loop.h"

struct output;

typedef void (*output_handler)(const char *bytes, size_t size, void *userdata);

/* The caller owns `*ret_task_fd`, the end to write to. With no `handler`, output is dropped. */
int output_new(struct loop *loop, output_handler handler, void *userdata, struct output **ret,
               int *ret_task_fd);

/* Nothing is delivered before this. */
void output_listen(struct output *output);

/* Delivers what has been written so far, now. */
void output_drain(struct output *output);

void output_free(struct output *output);
