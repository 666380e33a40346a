/* Marking the clauses that quote a program. */
#include "supervisor/store/logs/quote.h"

#include "lib/base/alloc.h"
#include "lib/base/text.h"

/* U+FDD0 and U+FDD1, which Unicode keeps for a program's inner use. */
#define OPEN "\xef\xb7\x90"
#define CLOSE "\xef\xb7\x91"
#define MARK_SIZE (sizeof(OPEN) - 1)

char *quote_new(const struct secrets *secrets, const char *lead_in, const char *line, size_t size)
{
    CLEANUP(freep) char *masked = secrets_mask_output(secrets, line, size);

    /* The program must not be able to end the clause. */
    for (char *mark = masked; (mark = strstr(mark, CLOSE));)
        memset(mark, ' ', MARK_SIZE);
    return xasprintf(OPEN "%s \"%s\"" CLOSE, lead_in, masked);
}

/* A clause whose end was cut off reaches to the end of the message. */
static char *unmark(const char *message, bool keeps_clauses)
{
    char *result = xcalloc(strlen(message) + 1, 1);
    char *end = result;
    bool is_inside = false;

    while (*message) {
        if (*message == *OPEN && (text_after(message, OPEN) || text_after(message, CLOSE))) {
            is_inside = text_after(message, OPEN) != NULL;
            message += MARK_SIZE;
            continue;
        }
        if (keeps_clauses || !is_inside)
            *end++ = *message;
        message++;
    }
    return result;
}

char *quotes_show(const char *message)
{
    return unmark(message, true);
}

char *quotes_drop(const char *message)
{
    return unmark(message, false);
}
