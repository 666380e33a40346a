/* Cuts a stream of bytes into lines. */
#include "logs/lines.h"

void lines_feed(struct lines *lines, const char *bytes, size_t size, line_handler handler,
                void *userdata)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '\n' || bytes[i] == '\r') {
            lines_finish(lines, handler, userdata);
            continue;
        }
        if (lines->size == LINE_SIZE_MAX)
            lines_finish(lines, handler, userdata);
        lines->pending[lines->size++] = bytes[i];
    }
}

void lines_finish(struct lines *lines, line_handler handler, void *userdata)
{
    size_t size = lines->size;

    lines->size = 0;
    if (size > 0)
        handler(lines->pending, size, userdata);
}
