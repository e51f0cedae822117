#include "base/os/dir_listing.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

bool dir_listing_read(struct dir_listing *out, const char *path, ...)
{
    char whole[PATH_MAX];
    va_list args;
    va_start(args, path);
    vsnprintf(whole, sizeof(whole), path, args);
    va_end(args);
    *out = (struct dir_listing){0};
    struct dirent **entries = NULL;
    const int count = scandir(whole, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        if (entries[i]->d_name[0] != '.')
            vec_push(&out->names, xstrdup(entries[i]->d_name));
        free(entries[i]);
    }
    free(entries);
    return count >= 0;
}

const char *dir_listing_find(const struct dir_listing *listing, const char *name)
{
    vec_each (entry, &listing->names)
        if (strcasecmp(*entry, name) == 0)
            return *entry;
    return NULL;
}

void dir_listing_free(struct dir_listing *listing)
{
    vec_each (name, &listing->names)
        free(*name);
    vec_free(&listing->names);
}
