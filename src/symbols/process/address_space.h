/* What one process has mapped where. A fork shares the table until either side changes it. */
#pragma once

#include "symbols/files/mapped_file.h"
#include "symbols/process/maps.h"

/* Programs move their text onto anonymous huge pages. Such a region remembers the file that it
 * may be a copy of, until an address in it settles the question. */
enum region_copy {
    COPY_NO,
    COPY_POSSIBLE, /* it counts only if the bytes are seen to match */
    COPY_LIKELY,   /* it counts unless the bytes are seen to differ */
    COPY_YES,
};

struct region {
    uint64_t start;
    uint64_t end;
    uint64_t offset;          /* of `start`, in the file */
    struct mapped_file *file; /* may be NULL; the region owns a reference */
    enum mapping_kind kind : 8;
    enum region_copy copy : 8;
    bool executable;
};

/* NULL is an empty one. */
struct address_space;

struct address_space *address_space_share(struct address_space *space);
void address_space_release(struct address_space *space);

/* Replaces whatever the region overlaps, and takes over its reference to its file. */
void address_space_insert(struct address_space **shared, struct region region);

/* Regions are valid until the next insertion. NULL if there is none. */
struct region *address_space_find(const struct address_space *space, uint64_t address);
/* The region `steps` places after the last that starts at or before `address`. */
struct region *address_space_near(const struct address_space *space, uint64_t address, int steps);
