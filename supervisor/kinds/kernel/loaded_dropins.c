/* Looking at each drop-in once. */
#include "supervisor/kinds/kernel/loaded_dropins.h"

#include "kernels/api/dropin_files.h"
#include "lib/base/alloc.h"
#include "lib/base/file.h"
#include "lib/base/text.h"

const struct loaded_dropin *loaded_dropins_find(struct loaded_dropins *dropins, const char *folder,
                                                const char *name)
{
    for (size_t i = 0; i < dropins->count; i++)
        if (text_equal(dropins->items[i].folder, folder) &&
            text_equal(dropins->items[i].name, name))
            return &dropins->items[i];

    struct loaded_dropin *dropin = ARRAY_APPEND(dropins->items, dropins->count);
    CLEANUP(freep) char *own = path_resolve(folder, name);

    dropin->folder = xstrdup(folder);
    dropin->name = xstrdup(name);
    /* The stamp comes first, so that workers notice an edit between the two. */
    dropin->stamp = manifest_is_name(name) ? dropin_stamp(own) : 0;
    dropin->manifest = manifest_read_file(folder, name);
    return dropin;
}

void loaded_dropins_clear(struct loaded_dropins *dropins)
{
    for (size_t i = 0; i < dropins->count; i++) {
        free(dropins->items[i].folder);
        free(dropins->items[i].name);
        free(dropins->items[i].manifest.bytes);
    }
    free(dropins->items);
    *dropins = (struct loaded_dropins){0};
}
