/* Aligned tables for the terminal. */
#include "lib/base/table.h"

#include <assert.h>

#include "lib/base/alloc.h"
#include "lib/base/text.h"

struct table {
    size_t n_columns;
    char **cells;
    size_t n_cells;
};

struct table *table_new(const char *const *headings)
{
    struct table *table = NEW(struct table);

    for (; headings[table->n_columns]; table->n_columns++)
        table_cell(table, "%s", headings[table->n_columns]);
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    CLEANUP(freep) char *raw = xvasprintf(format, arguments);
    va_end(arguments);
    *ARRAY_APPEND(table->cells, table->n_cells) = text_printable(raw, strlen(raw));
}

static size_t count_characters(const char *text)
{
    size_t count = 0;

    for (; *text; text++)
        count += (*text & 0xc0) != 0x80;
    return count;
}

/* 0 for a column that has nothing under its heading. */
static size_t column_width(const struct table *table, size_t column)
{
    size_t width = 0;

    for (size_t i = column + table->n_columns; i < table->n_cells; i += table->n_columns)
        width = MAX(width, count_characters(table->cells[i]));
    return width > 0 ? MAX(width, count_characters(table->cells[column])) : 0;
}

static void print_row(char *const *cells, const size_t *widths, size_t n_columns, FILE *stream)
{
    size_t padding = 0;

    for (size_t i = 0; i < n_columns; i++) {
        if (widths[i] == 0)
            continue;
        if (*cells[i]) {
            fprintf(stream, "%*s%s", (int)padding, "", cells[i]);
            padding = 0;
        }
        padding += widths[i] - count_characters(cells[i]) + 2;
    }
    fputc('\n', stream);
}

void table_print(const struct table *table, FILE *stream)
{
    CLEANUP(freep) size_t *widths = xcalloc(table->n_columns, sizeof(size_t));

    assert(table->n_columns > 0 && table->n_cells % table->n_columns == 0);
    if (table->n_cells == table->n_columns)
        return;
    for (size_t i = 0; i < table->n_columns; i++)
        widths[i] = column_width(table, i);
    for (size_t i = 0; i < table->n_cells; i += table->n_columns)
        print_row(table->cells + i, widths, table->n_columns, stream);
}

void table_free(struct table *table)
{
    if (!table)
        return;
    for (size_t i = 0; i < table->n_cells; i++)
        free(table->cells[i]);
    free(table->cells);
    free(table);
}
