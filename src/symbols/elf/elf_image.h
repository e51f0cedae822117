/* The headers of an ELF file of either class, and access to its parts.
 *
 * libelf is not used here: it either maps the file, where truncation gives SIGBUS, or needs a
 * descriptor and keeps every section that it reads, which for node's symbols is 9.7 MiB. */
#pragma once

#include <elf.h>

#include "base/vec.h"
#include "symbols/files/file_range.h"

enum {
    ELF_BUILD_ID_LIMIT = 64, /* bytes */
    ELF_SECTION_LIMIT = 256 << 20,
};

struct elf_image {
    struct file_range file;
    bool is_64;
    bool cut_short; /* the file ends before its section headers do */
    size_t word_size;
    uint16_t machine;
    VEC(Elf64_Phdr) segments;
    VEC(Elf64_Shdr) sections;
    char *section_names;
    size_t section_names_size;
    char build_id[2 * ELF_BUILD_ID_LIMIT + 1]; /* hexadecimal, or empty */
};

/* NULL unless it is ELF in this machine's byte order. It takes over the reference to `file`. */
struct elf_image *elf_image_open(struct file_range file);
/* A second image of the same file. `image` may be NULL. */
struct elf_image *elf_image_reopen(const struct elf_image *image);
void elf_image_close(struct elf_image *image);
/* False if the file was overwritten in place by another build. */
bool elf_image_is_intact(const struct elf_image *image);

const char *elf_section_name(const struct elf_image *image, const Elf64_Shdr *section);
/* NULL if there is none with contents. ".debug_x" also finds ".zdebug_x". */
const Elf64_Shdr *elf_section_named(const struct elf_image *image, const char *name);
/* As stored, and borrowed. `section` may be NULL. */
struct file_range elf_section_range(const struct elf_image *image, const Elf64_Shdr *section);
struct file_range elf_named_range(const struct elf_image *image, const char *name);
bool elf_section_is_compressed(const struct elf_image *image, const Elf64_Shdr *section);
/* The size once decompressed, and those bytes. */
uint64_t elf_section_size(const struct elf_image *image, const Elf64_Shdr *section);
bool elf_section_read(const struct elf_image *image, const Elf64_Shdr *section, uint64_t size,
                      void *out);
/* Decompressed if need be. The caller releases it. */
struct file_range elf_section_contents(const struct elf_image *image, const Elf64_Shdr *section);

const Elf64_Phdr *elf_segment_of_type(const struct elf_image *image, uint32_t type);
/* The loaded segment that holds an address, .bss included. */
const Elf64_Phdr *elf_segment_at(const struct elf_image *image, uint64_t address);
/* The loaded segment with all of `flags` that holds a file offset, or else shares its page. */
const Elf64_Phdr *elf_segment_at_offset(const struct elf_image *image, uint64_t offset,
                                        uint32_t flags);
/* The file's bytes from an address to the end of its segment, borrowed. */
struct file_range elf_range_at(const struct elf_image *image, uint64_t address);
/* The value of a tag in the dynamic segment, or 0. */
uint64_t elf_dynamic_value(const struct elf_image *image, int64_t tag);

/* `out` has room for 2 * size + 1. */
void build_id_format(char *out, const uint8_t *bytes, size_t size);
