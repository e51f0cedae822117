#include "symbols/recorded/build_check.h"

#include <string.h>
#include <sys/param.h>

#include "base/text/text.h"
#include "symbols/annotate/disassembler.h"

enum {
    SMALLEST_PAGE = 4 << 10,
    LARGEST_PAGE = 64 << 10,
    MOST_ADDRESSES = 2048,   /* of all binaries; this and the next bound the time */
    LONGEST_SWEEP = 4 << 10, /* from a function's start to an address */
    LONGEST_INSTRUCTION = 15,
    LOCK_PREFIX = 0xf0,
    /* Data among the code can mislead the disassembly, so a small share of the addresses may fail
     * the check. */
    FITTING_PER_UNFITTING = 16,
};

enum fit {
    FIT_UNKNOWN,
    FIT_YES,
    FIT_NO,
};

void build_checks_free(struct build_checks *checks)
{
    map_free(&checks->addresses);
    map_free(&checks->fitting);
    map_free(&checks->unfitting);
    free(checks->accepted);
    free(checks->refused);
}

static bool refuse(struct build_checks *checks, const char *path)
{
    if (checks->accepted && strcmp(checks->accepted, path) == 0) {
        free(checks->accepted);
        checks->accepted = NULL;
    }
    if (!checks->refused)
        checks->refused = xstrdup(path);
    return false;
}

static bool accept_path(struct build_checks *checks, const char *path)
{
    if (!checks->accepted)
        checks->accepted = xstrdup(path);
    return true;
}

static bool samples_fit(const struct build_checks *checks, uint64_t key)
{
    return map_get(&checks->unfitting, key) * FITTING_PER_UNFITTING <=
           map_get(&checks->fitting, key);
}

/* A loader maps each segment in whole pages, but may first stretch the lowest over all of them.
 * A program may map a part of its code again, as V8 does. */
static bool fits_segment(const struct elf_image *image, const struct mapping *mapping,
                         uint64_t page)
{
    uint64_t top = 0;
    vec_each (segment, &image->segments)
        if (segment->p_type == PT_LOAD)
            top = MAX(top, segment->p_vaddr + segment->p_memsz);
    vec_each (segment, &image->segments) {
        const uint64_t into = mapping->offset - (segment->p_offset & -page);
        if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_X) ||
            into >= segment->p_filesz + page)
            continue;
        const uint64_t end = (segment->p_vaddr & -page) + into + mapping->size;
        if (into && end < segment->p_vaddr + segment->p_filesz)
            return true;
        if (end - (segment->p_vaddr + segment->p_filesz) < page ||
            (segment == elf_segment_of_type(image, PT_LOAD) && end - top < page))
            return true;
    }
    return false;
}

bool build_check_mapping(struct build_checks *checks, uint64_t key, const struct elf_image *image,
                         const struct mapping *mapping)
{
    bool fits = false;
    for (uint64_t page = SMALLEST_PAGE; image && page <= LARGEST_PAGE; page *= 4)
        fits |= (mapping->start | mapping->size) % page == 0 && fits_segment(image, mapping, page);
    if (!fits) /* that also rules out its other mappings */
        map_put(&checks->unfitting, key, MOST_ADDRESSES);
    return samples_fit(checks, key) ? accept_path(checks, mapping->path)
                                    : refuse(checks, mapping->path);
}

/* Only where instructions differ in length can an address miss them. */
static enum fit fit_of(struct binary *binary, uint64_t address)
{
    const struct elf_image *image = binary_image(binary);
    if (image->machine != EM_X86_64 && image->machine != EM_386)
        return FIT_UNKNOWN;
    const struct symbol_range function = binary_function_at(binary, address);
    const uint64_t wanted = address - function.start;
    const struct file_range stored = elf_range_at(image, function.start);
    uint8_t code[LONGEST_SWEEP + LONGEST_INSTRUCTION];
    const size_t size = MIN(stored.size, sizeof(code));
    if (!function.table || wanted >= MIN(size, LONGEST_SWEEP) ||
        !file_range_read(stored, 0, code, size))
        return FIT_UNKNOWN;
    struct disassembler *disassembler = disassembler_open(image->machine);
    struct instruction last = {0};
    bool understood = disassembler != NULL;
    uint64_t at = 0;
    for (; understood && at < wanted; at += last.size) {
        disassembler_decode(disassembler, code + at, size - at, function.start + at, &last);
        understood = !text_starts_with(last.text, ".byte");
    }
    disassembler_close(disassembler);
    if (!understood)
        return FIT_UNKNOWN;
    /* Older glibc jumps over the prefix while there is only one thread. */
    return at == wanted || (at - last.size == wanted - 1 && code[wanted - 1] == LOCK_PREFIX)
               ? FIT_YES
               : FIT_NO;
}

bool build_check_sample(struct build_checks *checks, uint64_t key, const char *path,
                        struct binary *binary, uint64_t address)
{
    const uint64_t place = key ^ hash_number(address);
    if (checks->addresses.count < MOST_ADDRESSES && !map_get(&checks->addresses, place)) {
        map_put(&checks->addresses, place, 1);
        const enum fit fit = fit_of(binary, address);
        struct map *tally = fit == FIT_YES ? &checks->fitting : &checks->unfitting;
        map_put(tally, key, map_get(tally, key) + (fit != FIT_UNKNOWN));
    }
    return samples_fit(checks, key) ? accept_path(checks, path) : refuse(checks, path);
}
