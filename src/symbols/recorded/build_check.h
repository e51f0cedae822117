/* What can be checked of a binary whose build-id was not recorded: that its code is laid out as the
 * mapping was, and that the samples fall on its instructions. Neither can prove it right. */
#pragma once

#include "base/map.h"
#include "symbols/code.h"
#include "symbols/elf/binary.h"

/* A zeroed one has checked nothing. A binary is known by a key that the caller chooses. */
struct build_checks {
    struct map addresses; /* those that were looked at */
    struct map fitting;   /* how many of them did, by key; and how many did not */
    struct map unfitting;
    char *accepted; /* the path of a binary that is in use, or NULL */
    char *refused;  /* the path of the first that is not, or NULL */
};

void build_checks_free(struct build_checks *checks);

/* False if the image cannot be what was mapped, or if its samples have already shown that. The
 * mapping's offset counts from the start of the image. */
bool build_check_mapping(struct build_checks *checks, uint64_t key, const struct elf_image *image,
                         const struct mapping *mapping);
/* False once the samples show that it is another build. `address` is the binary's own. */
bool build_check_sample(struct build_checks *checks, uint64_t key, const char *path,
                        struct binary *binary, uint64_t address);
