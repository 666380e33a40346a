/* Listing a folder, and keeping the table of files in step with it. The database leads. */
#include "store/inbox.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/alloc.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

#define LOOK_USEC (500 * USEC_PER_MSEC)
#define SETTLE_USEC (2 * USEC_PER_SEC)
#define REST_PER_LOOK 50 /* A huge folder gets at most this share of the loop's time. */

/* What programs call a file while they write it. */
static const char *const passing_names[] = {".*",    "*~",        "*.part",
                                            "*.tmp", "*.partial", "*.crdownload"};

struct file {
    char *name;
    int64_t size;
    int64_t modified_usec;
    int64_t number; /* Negative: it has none yet. */
};

/* By name. */
struct listing {
    struct file *files;
    size_t count;
};

struct inbox {
    struct store *store;
    char *job;
    char *kernel;
    struct listing known;
    int64_t end;
    char *folder; /* Of the last look. */
    uint64_t due_usec;
    char *trouble;
};

static void listing_clear(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->files[i].name);
    free(listing->files);
    *listing = (struct listing){0};
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct file *)a)->name, ((const struct file *)b)->name);
}

static int by_age(const void *a, const void *b)
{
    const struct file *x = a;
    const struct file *y = b;

    return (x->modified_usec > y->modified_usec) - (x->modified_usec < y->modified_usec)
               ?: by_name(a, b);
}

static void sort(struct listing *listing, int (*compare)(const void *a, const void *b))
{
    if (listing->count > 1)
        qsort(listing->files, listing->count, sizeof(*listing->files), compare);
}

static const struct file *find_unchanged(const struct listing *listing, const struct file *file)
{
    const struct file *found =
        listing->count ? bsearch(file, listing->files, listing->count, sizeof(*file), by_name)
                       : NULL;

    return found && found->size == file->size && found->modified_usec == file->modified_usec ? found
                                                                                             : NULL;
}

static void load_file(sqlite3_stmt *row, void *userdata)
{
    struct inbox *inbox = userdata;
    struct file *file = ARRAY_APPEND(inbox->known.files, inbox->known.count);

    *file = (struct file){xstrdup(store_text(row, 0)), sqlite3_column_int64(row, 1),
                          sqlite3_column_int64(row, 2), sqlite3_column_int64(row, 3)};
    inbox->end = MAX(inbox->end, file->number + 1);
}

int inbox_open(struct store *store, const char *job, const char *kernel, u128 first_free,
               struct inbox **ret, char **error)
{
    struct inbox *inbox = NEW(struct inbox);

    *inbox = (struct inbox){store, xstrdup(job), xstrdup(kernel), .end = (int64_t)first_free};
    if (store_read(
            store, load_file, inbox,
            "SELECT name, size, modified_usec, number FROM files WHERE job = ? AND kernel = ?",
            "ss", job, kernel) < 0) {
        inbox_free(inbox);
        return fail(error, -EIO, "cannot read the job's files in %s: %s", STORE_FILE,
                    store_read_failure(store));
    }
    sort(&inbox->known, by_name);
    *ret = inbox;
    return 0;
}

void inbox_free(struct inbox *inbox)
{
    if (!inbox)
        return;
    listing_clear(&inbox->known);
    free(inbox->job);
    free(inbox->kernel);
    free(inbox->folder);
    free(inbox->trouble);
    free(inbox);
}

static bool is_passing(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(passing_names); i++)
        if (fnmatch(passing_names[i], name, 0) == 0)
            return true;
    return false;
}

/* A date far ahead says only that some clock is wrong. */
static bool is_fresh(const struct file *file)
{
    return imaxabs((int64_t)clock_wall_usec() - file->modified_usec) < (int64_t)SETTLE_USEC;
}

static int list_entry(const struct inbox *inbox, DIR *folder, char *name, bool lets_settle,
                      struct listing *listing)
{
    struct stat status;

    if (is_passing(name))
        return 0;
    if (fstatat(dirfd(folder), name, &status, 0) < 0)
        return errno == EIO || errno == ENOMEM || errno == ESTALE ? -errno : 0;

    uint64_t modified_usec = status.st_mtim.tv_sec * USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
    struct file file = {name, status.st_size, (int64_t)modified_usec, -1};
    const struct file *known = find_unchanged(&inbox->known, &file);
    if (!S_ISREG(status.st_mode) || (!known && lets_settle && is_fresh(&file)))
        return 0;
    file.name = xstrdup(name);
    file.number = known ? known->number : -1;
    *ARRAY_APPEND(listing->files, listing->count) = file;
    return 0;
}

/* A listing with gaps would make done files look new, so any failure fails all of it. */
static int list(const struct inbox *inbox, bool lets_settle, struct listing *listing)
{
    DIR *folder = opendir(inbox->folder);
    int r = folder ? 0 : -errno;

    while (folder && r == 0) {
        errno = 0;

        struct dirent *entry = readdir(folder);
        r = entry ? list_entry(inbox, folder, entry->d_name, lets_settle, listing) : -errno;
        if (!entry)
            break;
    }
    if (folder)
        closedir(folder);
    return r;
}

static bool has_news(const struct inbox *inbox, const struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        if (listing->files[i].number < 0)
            return true;
    return listing->count != inbox->known.count;
}

/* Numbers the new files, oldest first, and forgets those that have gone. */
static int record(struct inbox *inbox, struct listing *listing)
{
    int64_t end = inbox->end;

    store_begin(inbox->store, STORE_DURABLE);
    sort(listing, by_age);
    for (struct file *file = listing->files; file < listing->files + listing->count; file++) {
        if (file->number >= 0)
            continue;
        file->number = end++;
        store_write(inbox->store, "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", "ssisii",
                    inbox->job, inbox->kernel, file->number, file->name, file->size,
                    file->modified_usec);
    }
    sort(listing, by_name);
    for (size_t i = 0; i < inbox->known.count; i++)
        if (!find_unchanged(listing, &inbox->known.files[i]))
            store_write(inbox->store,
                        "DELETE FROM files WHERE job = ? AND kernel = ? AND number = ?", "ssi",
                        inbox->job, inbox->kernel, inbox->known.files[i].number);

    int r = store_commit(inbox->store);
    if (r == 0)
        inbox->end = end;
    return r;
}

void inbox_rewrite(const struct inbox *inbox)
{
    store_write(inbox->store, "DELETE FROM files WHERE job = ? AND kernel = ?", "ss", inbox->job,
                inbox->kernel);
    for (size_t i = 0; i < inbox->known.count; i++) {
        const struct file *file = &inbox->known.files[i];

        store_write(inbox->store, "REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?)", "ssisii",
                    inbox->job, inbox->kernel, file->number, file->name, file->size,
                    file->modified_usec);
    }
}

static void refresh(struct inbox *inbox, bool lets_settle)
{
    CLEANUP(listing_clear) struct listing listing = {0};

    text_replace(&inbox->trouble, NULL);

    int r = list(inbox, lets_settle, &listing);
    if (r < 0) {
        error_set(&inbox->trouble, "cannot list %s: %s; make that folder, or correct \"input\"",
                  inbox->folder, strerror(-r));
    } else if (has_news(inbox, &listing) && record(inbox, &listing) < 0) {
        error_set(&inbox->trouble, "new units cannot be noted; make room on the disk");
    } else {
        sort(&listing, by_name);
        listing_clear(&inbox->known);
        inbox->known = listing;
        listing = (struct listing){0};
    }
}

void inbox_look(struct inbox *inbox, const char *folder, bool lets_settle, uint64_t now_usec)
{
    uint64_t began_usec = clock_now_usec();

    if (text_same(inbox->folder, folder) && now_usec < inbox->due_usec)
        return;
    text_replace(&inbox->folder, folder);
    refresh(inbox, lets_settle);

    uint64_t rest_usec = MIN(REST_PER_LOOK * (clock_now_usec() - began_usec), 10 * USEC_PER_SEC);
    inbox->due_usec = now_usec + MAX(LOOK_USEC, rest_usec);
}

const char *inbox_trouble(const struct inbox *inbox)
{
    return inbox->trouble;
}

u128 inbox_end(const struct inbox *inbox)
{
    return (u128)inbox->end;
}

const char *inbox_name(const struct inbox *inbox, u128 number)
{
    for (size_t i = 0; i < inbox->known.count; i++)
        if ((u128)inbox->known.files[i].number == number)
            return inbox->known.files[i].name;
    return NULL;
}
