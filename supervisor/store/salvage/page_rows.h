/*
 * The rows in a damaged database's pages. SQLite gives up on a table at its first bad page, and
 * Debian builds it without its own recovery code.
 */
#pragma once

#include "supervisor/store/salvage/pages.h"

#define ROW_VALUES_MAX 32

struct row_value {
    int type; /* SQLITE_INTEGER and so on. */
    int64_t integer;
    double real;
    const uint8_t *bytes;
    size_t size;
};

/* A table WITHOUT ROWID gives rows with no id, and the columns of its key first. */
struct row {
    bool has_id;
    int64_t id;
    size_t n_values;
    struct row_value values[ROW_VALUES_MAX];
};

struct row_visitor {
    /* Returns whether the row, which is borrowed, makes sense. */
    bool (*row)(const struct row *row, void *userdata);
    /* Rows may be missing. Their ids, if they have any, are above `after` and at most `last`. */
    void (*gap)(int64_t after, int64_t last, void *userdata);
    void *userdata;
};

struct page_rows;

/* `pages` is borrowed. */
struct page_rows *page_rows_new(const struct pages *pages);
void page_rows_free(struct page_rows *rows);
DEFINE_CLEANUP(struct page_rows *, page_rows_free)

/* Visits a table from its root page. A row may come twice. */
void page_rows_walk(struct page_rows *rows, uint32_t root, const struct row_visitor *visitor);

/* Visits the pages that no walk has reached, of whichever table. These two report no gaps. */
void page_rows_unreached(struct page_rows *rows, const struct row_visitor *visitor);

/* Visits the copies of pages that the log has replaced. */
void page_rows_older(struct page_rows *rows, const struct row_visitor *visitor);
