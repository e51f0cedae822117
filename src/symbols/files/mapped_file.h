/* The files behind mappings. Each executable one is opened as soon as it is mapped, while
 * its process, its container and its name still exist, and only if it is the very file that was
 * mapped. Nothing past its headers is read until an address needs it. A recorded run's files are
 * not even looked for until then. */
#pragma once

#include "base/map.h"
#include "base/vec.h"
#include "symbols/files/file_range.h"
#include "symbols/files/recorded_files.h"
#include "symbols/recorded/build_check.h"
#include "symbols/registry.h"

/* One for each file and mapped offset, shared by all processes. */
struct mapped_file {
    char *path; /* without " (deleted)" */
    uint64_t offset;
    uint64_t key;
    size_t references;
    bool deleted;
    bool executable;
    bool opened;                /* it was found, though it may not be ELF */
    bool unverified;            /* it is from --symfs, and has no recorded build-id */
    bool from_memory;           /* it was not found, and was rebuilt from the process */
    struct file_range contents; /* the ELF image; empty if there is none */
    uint64_t image_offset;      /* where that begins, in an archive */
    uint64_t version;           /* a digest of the inode, size and time of change */
    int64_t modified;           /* in seconds since 1970, or 0 */
    struct target_fs *fs;       /* the first process that mapped it as code, or NULL */
    struct mapping *recorded;   /* what is known of a recorded one, until it is looked for */
    char *missing_build_id;     /* of a recorded one that was not found, or NULL */
    struct module_info *module; /* once an address has needed it */
};

/* A zeroed one is empty. */
struct mapped_files {
    struct map by_key;
    VEC(struct mapped_file *) all;
    size_t held_count;
    size_t rebuilds;
    struct recorded_files *recorded; /* NULL in a live run; it is owned */
    struct build_checks checks;      /* of the unverified ones */
};

/* Returns a reference, which is given back by lowering `references`. `relative` is a process that
 * probably has the same root and may outlive this one, or 0. */
struct mapped_file *mapped_files_get(struct mapped_files *files, pid_t pid, pid_t relative,
                                     const struct mapping *mapping, bool as_code);

/* Looks for a file whose `recorded` is set. */
void mapped_files_find_recorded(struct mapped_files *files, struct mapped_file *file);
/* Gives up a recorded file that has proved to be another build. */
void mapped_files_disown(struct mapped_files *files, struct mapped_file *file);

/* Frees the files that nothing maps, so that their modules have fewer users. */
void mapped_files_sweep(struct mapped_files *files);
void mapped_files_free(struct mapped_files *files);
