/* The notices that stand, in the order in which they first came. */
#pragma once

#include "base/vec.h"
#include "model/storage/snapshot_storage.h"
#include "stream/record.h"

struct model_notice {
    char *key;
    char *text;
};

struct notice_list {
    VEC(struct model_notice) all;
};

void notice_list_free(struct notice_list *list);
/* Adds the notice or replaces the one with its key. An empty text withdraws it. */
void notice_list_take(struct notice_list *list, const struct notice_record *record);
void notice_list_publish(const struct notice_list *list, struct snapshot_storage *storage);
