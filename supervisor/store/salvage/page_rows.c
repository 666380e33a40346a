/* The format is in sections 1.6 and 2 of SQLite's "Database File Format". No byte is trusted. */
#include "supervisor/store/salvage/page_rows.h"

#include <sqlite3.h>
#include <string.h>

#include "lib/base/alloc.h"

#define FILE_HEADER_SIZE 100
#define DEPTH_MAX 20
#define PAYLOAD_SIZE_MAX (UINT64_C(64) << 20)

enum page_type {
    INDEX_INTERIOR = 2,
    TABLE_INTERIOR = 5,
    INDEX_LEAF = 10,
    TABLE_LEAF = 13,
};

struct page_rows {
    const struct pages *pages;
    bool *is_reached; /* By number. */
};

struct cursor {
    const uint8_t *at;
    const uint8_t *end;
    bool has_failed;
};

/* A page under way, and the ids that its parent allows it. */
struct visit {
    struct page_rows *rows;
    const struct row_visitor *visitor;
    const uint8_t *bytes;
    int depth; /* Negative: its children are not followed. */
    int64_t after;
    int64_t last;
};

static const uint8_t *take_bytes(struct cursor *cursor, uint64_t size)
{
    if (cursor->has_failed || size > (uint64_t)(cursor->end - cursor->at)) {
        cursor->has_failed = true;
        return NULL;
    }
    cursor->at += size;
    return cursor->at - size;
}

static uint64_t take_number(struct cursor *cursor, size_t size)
{
    const uint8_t *bytes = take_bytes(cursor, size);
    uint64_t number = 0;

    for (size_t i = 0; bytes && i < size; i++)
        number = number << 8 | bytes[i];
    return number;
}

static uint64_t take_varint(struct cursor *cursor)
{
    uint64_t number = 0;

    for (int i = 0; i < 8; i++) {
        uint64_t byte = take_number(cursor, 1);

        number = number << 7 | (byte & 0x7f);
        if (byte < 0x80)
            return number;
    }
    return number << 8 | take_number(cursor, 1);
}

static uint64_t value_size(uint64_t type)
{
    static const uint8_t sizes[] = {0, 1, 2, 3, 4, 6, 8, 8, 0, 0};

    if (type < ARRAY_SIZE(sizes))
        return sizes[type];
    return type < 12 ? PAYLOAD_SIZE_MAX : MIN((type - 12) / 2, PAYLOAD_SIZE_MAX);
}

static struct row_value take_value(struct cursor *body, uint64_t type)
{
    size_t size = value_size(type);

    if (type >= 12)
        return (struct row_value){type % 2 ? SQLITE_TEXT : SQLITE_BLOB,
                                  .bytes = take_bytes(body, size), .size = size};
    if (size == 0)
        return (struct row_value){type == 0 ? SQLITE_NULL : SQLITE_INTEGER, .integer = type == 9};

    uint64_t bits = take_number(body, size);
    uint64_t sign = UINT64_C(1) << (8 * size - 1);
    struct row_value value = {type == 7 ? SQLITE_FLOAT : SQLITE_INTEGER,
                              .integer = (int64_t)((bits ^ sign) - sign)};
    memcpy(&value.real, &bits, sizeof(bits));
    return value;
}

/* Returns the number of values, or 0 unless their sizes add up to the record's. */
static size_t read_types(const uint8_t *record, size_t n_at_hand, uint64_t size, uint64_t *types)
{
    struct cursor header = {record, record + n_at_hand, false};
    uint64_t total = take_varint(&header);
    size_t count = 0;

    if (total > n_at_hand)
        return 0;
    for (header.end = record + total; header.at < header.end && count < ROW_VALUES_MAX; count++) {
        types[count] = take_varint(&header);
        total += value_size(types[count]);
    }
    return !header.has_failed && header.at == header.end && total == size ? count : 0;
}

/* How much of a record lies in its cell. The rest is in a chain of overflow pages. */
static size_t local_size(uint64_t size, size_t page_size, bool has_id)
{
    size_t most = has_id ? page_size - 35 : (page_size - 12) * 64 / 255 - 23;
    size_t least = (page_size - 12) * 32 / 255 - 23;
    size_t kept = least + (size - least) % (page_size - 4);

    if (size <= most)
        return size;
    return kept <= most ? kept : least;
}

static bool read_overflow(const struct pages *pages, uint32_t number, uint8_t *rest, size_t size)
{
    CLEANUP(freep) uint8_t *page = xcalloc(1, pages->size);

    while (size > 0 && number >= 1 && number <= pages->count) {
        struct cursor cursor = {page, page + pages->size, false};
        size_t count = MIN(size, pages->size - 4);

        pages_read(pages, number, page);
        number = take_number(&cursor, 4);
        rest = mempcpy(rest, cursor.at, count);
        size -= count;
    }
    return size == 0;
}

/* Returns whether the cursor was at a row that makes sense, and is now past it. */
static bool take_row(const struct visit *visit, struct cursor *cell, bool has_id, int64_t *ret_id)
{
    const struct pages *pages = visit->rows->pages;
    uint64_t size = take_varint(cell);
    int64_t id = has_id ? (int64_t)take_varint(cell) : 0;
    size_t n_local = local_size(size, pages->size, has_id);
    const uint8_t *record = take_bytes(cell, n_local);
    uint32_t overflow = n_local < size ? take_number(cell, 4) : 0;
    CLEANUP(freep) uint8_t *whole = NULL;
    uint64_t types[ROW_VALUES_MAX];

    if (cell->has_failed || size >= PAYLOAD_SIZE_MAX)
        return false;

    size_t n_values = read_types(record, n_local, size, types);
    if (n_values == 0)
        return false;
    if (n_local < size) {
        whole = xcalloc(1, size);
        if (!read_overflow(pages, overflow, mempcpy(whole, record, n_local), size - n_local))
            return false;
        record = whole;
    }

    struct row row = {.has_id = has_id, .id = id, .n_values = n_values};
    struct cursor body = {record, record + size, false};
    size_t header_size = take_varint(&body);
    body.at = record + header_size;
    for (size_t i = 0; i < n_values; i++)
        row.values[i] = take_value(&body, types[i]);
    *ret_id = id;
    return visit->visitor->row(&row, visit->visitor->userdata);
}

/* Cells fill a page from its end, so they outlast the header that says where they are. */
static void search_page(const struct visit *visit)
{
    const uint8_t *end = visit->bytes + visit->rows->pages->size;
    int64_t id;

    for (const uint8_t *at = visit->bytes; at < end;) {
        struct cursor with_id = {at, end, false};
        struct cursor without = with_id;

        if (take_row(visit, &with_id, true, &id))
            at = with_id.at;
        else if (take_row(visit, &without, false, &id))
            at = without.at;
        else
            at++;
    }
}

static void walk(struct visit visit, uint32_t number);

static void follow(const struct visit *parent, uint32_t number, int64_t after, int64_t last)
{
    if (parent->depth >= 0)
        walk((struct visit){parent->rows, parent->visitor, NULL, parent->depth + 1, after, last},
             number);
}

/* `*after` is the id that the cell before it had. */
static bool take_cell(const struct visit *visit, struct cursor *cell, enum page_type type,
                      int64_t *after)
{
    uint32_t child = type == TABLE_LEAF || type == INDEX_LEAF ? 0 : take_number(cell, 4);
    int64_t id = 0;

    if (type == INDEX_INTERIOR)
        follow(visit, child, visit->after, visit->last);
    if (type == INDEX_INTERIOR || type == INDEX_LEAF)
        return take_row(visit, cell, false, &id);
    if (type == TABLE_INTERIOR)
        id = (int64_t)take_varint(cell);
    else if (!take_row(visit, cell, true, &id))
        return false;

    bool is_in_order = id > *after && id <= visit->last;
    if (type == TABLE_INTERIOR)
        follow(visit, child, *after, is_in_order ? id : visit->last);
    if (is_in_order)
        *after = id;
    return is_in_order;
}

/* Returns whether the page is sound. */
static bool take_page(const struct visit *visit, uint32_t number)
{
    const uint8_t *end = visit->bytes + visit->rows->pages->size;
    struct cursor header = {visit->bytes + (number == 1 ? FILE_HEADER_SIZE : 0), end, false};
    enum page_type type = take_number(&header, 1);
    bool is_interior = type == TABLE_INTERIOR || type == INDEX_INTERIOR;
    int64_t after = visit->after;

    if (!is_interior && type != TABLE_LEAF && type != INDEX_LEAF)
        return false;
    take_bytes(&header, 2);

    size_t n_cells = take_number(&header, 2);
    size_t content = take_number(&header, 2) ?: 65536;
    bool is_sound = n_cells > 0 || (visit->depth == 0 && content == visit->rows->pages->size);
    take_bytes(&header, 1);

    uint32_t last_child = is_interior ? take_number(&header, 4) : 0;
    for (size_t i = 0; i < n_cells && !header.has_failed; i++) {
        struct cursor cell = {visit->bytes, end, false};

        take_bytes(&cell, take_number(&header, 2));
        is_sound &= take_cell(visit, &cell, type, &after);
    }
    if (is_interior)
        follow(visit, last_child, after, visit->last);
    return is_sound;
}

static void walk(struct visit visit, uint32_t number)
{
    const struct pages *pages = visit.rows->pages;
    CLEANUP(freep) uint8_t *bytes = xcalloc(1, pages->size);

    if (number >= 1 && number <= pages->count && visit.depth < DEPTH_MAX &&
        !visit.rows->is_reached[number]) {
        visit.rows->is_reached[number] = true;
        visit.bytes = bytes;
        pages_read(pages, number, bytes);
        if (take_page(&visit, number))
            return;
        search_page(&visit);
        /* A damaged pointer may have led here, to a page of another table. */
        visit.rows->is_reached[number] = bytes[0] == TABLE_INTERIOR || bytes[0] == INDEX_INTERIOR;
    }
    visit.visitor->gap(visit.after, visit.last, visit.visitor->userdata);
}

void page_rows_walk(struct page_rows *rows, uint32_t root, const struct row_visitor *visitor)
{
    walk((struct visit){rows, visitor, NULL, 0, 0, INT64_MAX}, root);
}

void page_rows_unreached(struct page_rows *rows, const struct row_visitor *visitor)
{
    CLEANUP(freep) uint8_t *bytes = xcalloc(1, rows->pages->size);
    struct visit visit = {rows, visitor, bytes, -1, 0, INT64_MAX};

    for (uint32_t number = 1; number <= rows->pages->count; number++) {
        if (rows->is_reached[number])
            continue;
        pages_read(rows->pages, number, bytes);
        take_page(&visit, number);
    }
}

void page_rows_older(struct page_rows *rows, const struct row_visitor *visitor)
{
    CLEANUP(freep) uint8_t *bytes = xcalloc(1, rows->pages->size);
    struct visit visit = {rows, visitor, bytes, -1, 0, INT64_MAX};
    size_t cursor = 0;

    for (uint32_t number; (number = pages_read_older(rows->pages, &cursor, bytes));)
        take_page(&visit, number);
}

struct page_rows *page_rows_new(const struct pages *pages)
{
    struct page_rows *rows = NEW(struct page_rows);

    rows->pages = pages;
    rows->is_reached = xcalloc(pages->count + 1, sizeof(bool));
    return rows;
}

void page_rows_free(struct page_rows *rows)
{
    if (!rows)
        return;
    free(rows->is_reached);
    free(rows);
}
