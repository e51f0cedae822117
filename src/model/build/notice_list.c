#include "model/build/notice_list.h"

#include <string.h>

enum {
    MAX_NOTICES = 64,
    MAX_NOTICE_BYTES = 2048,
};

void notice_list_free(struct notice_list *list)
{
    vec_each (notice, &list->all) {
        free(notice->key);
        free(notice->text);
    }
    vec_free(&list->all);
}

void notice_list_take(struct notice_list *list, const struct notice_record *record)
{
    size_t at = 0;
    while (at < list->all.count && strcmp(list->all.items[at].key, record->key) != 0)
        at++;
    if (at == MAX_NOTICES)
        return;
    if (at == list->all.count)
        vec_push(&list->all, (struct model_notice){.key = xstrndup(record->key, MAX_NOTICE_BYTES)});
    struct model_notice *notice = &list->all.items[at];
    free(notice->text);
    if (*record->text) {
        notice->text = xstrndup(record->text, MAX_NOTICE_BYTES);
        return;
    }
    free(notice->key);
    memmove(notice, notice + 1, (--list->all.count - at) * sizeof(*notice));
}

void notice_list_publish(const struct notice_list *list, struct snapshot_storage *storage)
{
    struct snapshot_notice *notices = storage_allocate(storage, list->all.count, sizeof(*notices));
    storage->snapshot.notices = notices;
    storage->snapshot.notice_count = list->all.count;
    vec_each (notice, &list->all)
        *notices++ = (struct snapshot_notice){.key = storage_text(storage, notice->key),
                                              .text = storage_text(storage, notice->text)};
}
