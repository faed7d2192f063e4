// What needs no table. The rest is in catalogue/, and each database's own part in its folder.
#include "store/catalogue.h"

#include <time.h>

#include "store/sql.h"

void entry_deinit(struct entry *entry)
{
    free(entry->name);
    json_decref(entry->labels);
    json_decref(entry->summary);
    *entry = (struct entry){ 0 };
}

void entry_list_deinit(struct entry_list *list)
{
    vec_each (entry, &list->entries)
        entry_deinit(entry);
    vec_deinit(&list->entries);
}

int64_t catalogue_now_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

void catalogue_close(struct catalogue *catalogue)
{
    sql_close(catalogue);
}

bool catalogue_is_old(const struct catalogue *catalogue)
{
    return catalogue->version < SQL_SCHEMA_VERSION;
}

struct error *catalogue_ping(struct catalogue *catalogue)
{
    AUTO(sql_end) struct sql sql = sql_begin(catalogue, SQL_LOOK_UP);
    sql_run(&sql, "SELECT 1 FROM counters LIMIT 1");
    return sql_commit(&sql);
}
