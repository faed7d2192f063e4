// What every back end of the catalogue shares.
#include "store/catalogue.h"

#include <time.h>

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
