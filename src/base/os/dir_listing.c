#include "base/os/dir_listing.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static int compare_names(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

bool dir_listing_read(struct dir_listing *out, const char *path, ...)
{
    char whole[PATH_MAX];
    va_list args;
    va_start(args, path);
    vsnprintf(whole, sizeof(whole), path, args);
    va_end(args);
    *out = (struct dir_listing){0};
    DIR *directory = opendir(whole);
    if (!directory)
        return false;
    for (const struct dirent *entry = readdir(directory); entry; entry = readdir(directory))
        if (entry->d_name[0] != '.')
            vec_push(&out->names, xstrdup(entry->d_name));
    closedir(directory);
    vec_sort(&out->names, compare_names);
    return true;
}

const char *dir_listing_find(const struct dir_listing *folder, const char *name)
{
    vec_each (entry, &folder->names)
        if (strcasecmp(*entry, name) == 0)
            return *entry;
    return NULL;
}

void dir_listing_free(struct dir_listing *folder)
{
    vec_each (name, &folder->names)
        free(*name);
    vec_free(&folder->names);
}
