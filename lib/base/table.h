/* Aligned tables for the terminal. */
#pragma once

#include <stdio.h>

#include "lib/base/macros.h"

struct table;

/* `headings` ends with NULL, and fixes the number of columns. */
struct table *table_new(const char *const *headings);
#define TABLE_NEW(...) table_new((const char *const[]){__VA_ARGS__, NULL})

/* Fills the next cell, row by row. The text is made printable. */
void table_cell(struct table *table, const char *format, ...) PRINTF(2, 3);

/* Columns in which every cell is empty are left out. */
void table_print(const struct table *table, FILE *stream);

void table_free(struct table *table);
DEFINE_CLEANUP(struct table *, table_free)
