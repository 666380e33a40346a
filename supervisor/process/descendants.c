/* Following parents' pids. */
#include "supervisor/process/descendants.h"

#include "lib/base/alloc.h"

struct process_table process_table_read(void)
{
    struct process_table table = {0};

    proc_list_all(&table.pids);
    table.stats = xcalloc(table.pids.count + 1, sizeof(*table.stats));
    for (size_t i = 0; i < table.pids.count; i++)
        proc_stat(table.pids.items[i], &table.stats[i]);
    return table;
}

void process_table_clear(struct process_table *table)
{
    pids_clear(&table->pids);
    free(TAKE(table->stats));
}

void descendants_list(const struct process_table *table, pid_t root, struct pids *pids)
{
    size_t first = pids->count;

    pids_add(pids, root);
    /* A pid that was used again during the reading could close a circle. */
    for (size_t known = first; known < pids->count && known - first <= table->pids.count; known++)
        for (size_t i = 0; i < table->pids.count; i++)
            if (table->stats[i].parent == pids->items[known])
                pids_add(pids, table->pids.items[i]);
}

bool descendants_include(const struct pids *pids, pid_t pid)
{
    for (size_t i = 0; i < pids->count; i++)
        if (pids->items[i] == pid)
            return true;
    return false;
}
