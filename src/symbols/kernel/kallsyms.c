#include "symbols/kernel/kallsyms.h"

#include <linux/bpf.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/text/text.h"
#include "symbols/address_search.h"

enum {
    LINE_SIZE = 1024,
    MAX_SYMBOLS = 2 << 20,
    MAX_FUNCTION_SIZE = 256 << 10, /* the list gives no sizes */
    MAX_BPF_PROGRAMS = 65536,
    HIDDEN_AFTER_LINES = 4096, /* per-CPU offsets come first, and only a few of them are 0 */
    READ_SIZE = 4 << 10,       /* the kernel gives a page at a time */
    NO_NAME = 0,               /* marks where code ends */
};

struct kallsyms_entry {
    uint64_t start;
    uint32_t name; /* these two are offsets in `strings` */
    uint32_t module;
};

struct kallsyms {
    VEC(struct kallsyms_entry) entries;
    struct buffer strings;
    FILE *unread; /* /proc/kallsyms, while it has been read only to the end of the fixed text */
    uint32_t last_module;
    uint64_t image_start;
    uint64_t text_start;
    uint64_t text_end;
    uint64_t loaded_code;
    char read_buffer[READ_SIZE];
};

static uint32_t add_string(struct kallsyms *kallsyms, const char *text)
{
    const uint32_t offset = (uint32_t)kallsyms->strings.size;
    buffer_add(&kallsyms->strings, text, strlen(text) + 1);
    return offset;
}

static uint32_t intern_module(struct kallsyms *kallsyms, const char *module)
{
    if (strcmp(kallsyms->strings.bytes + kallsyms->last_module, module) != 0)
        kallsyms->last_module = add_string(kallsyms, module);
    return kallsyms->last_module;
}

/* Linker labels and padding share addresses with functions, or lie just before them. */
static bool is_label(const char *name)
{
    return text_starts_with(name, "__pfx_") || text_starts_with(name, "__cfi_") ||
           text_ends_with(name, "_text_start") || strcmp(name, "_text") == 0;
}

/* Notes the bounds of the kernel's text. Returns true for a marker, which names no function. */
static bool take_mark(struct kallsyms *kallsyms, uint64_t start, const char *name)
{
    if (name[0] != '_')
        return name[0] == '$' || !name[0];
    if (strcmp(name, "_text") == 0)
        kallsyms->image_start = start;
    if (is_label(name))
        return true;
    if (strcmp(name, "_stext") == 0) {
        kallsyms->text_start = start;
        return true;
    }
    if (strcmp(name, "_etext") == 0)
        kallsyms->text_end = start;
    else if (strcmp(name, "_einittext") != 0)
        return false;
    vec_push(&kallsyms->entries, (struct kallsyms_entry){.start = start, .name = NO_NAME});
    return true;
}

/* strtoull would take a third of the time of parsing. */
static uint64_t take_address(char **text)
{
    uint64_t address = 0;
    char *at = *text;
    for (; *at >= '0'; at++)
        address = address << 4 | (uint64_t)((*at & 0xf) + 9 * (*at >> 6));
    *text = at;
    return address;
}

/* "ffffffffc0a01000 t name\t[module]". Returns the address. */
static uint64_t parse_symbol(struct kallsyms *kallsyms, char *line)
{
    const uint64_t start = take_address(&line);
    if (!start || line[0] != ' ' || !line[1] || !strchr("tTwW", line[1]) || line[2] != ' ')
        return start;
    char *name = line + 3;
    *strchrnul(name, '\n') = '\0';
    char *module = strchr(name, '\t');
    if (module)
        *module++ = '\0';
    if (!take_mark(kallsyms, start, name)) {
        const uint32_t module_name = intern_module(kallsyms, module ? module : "[kernel]");
        vec_push(&kallsyms->entries,
                 (struct kallsyms_entry){start, add_string(kallsyms, name), module_name});
    }
    return start;
}

/* "name size references dependencies state address". False for anything else. */
static bool parse_module(const char *line, uint64_t *start, uint64_t *size)
{
    const char *after_name = strchr(line, ' ');
    const char *address = strstr(line, " 0x");
    if (!after_name || !address)
        return false;
    *size = strtoull(after_name, NULL, 10);
    *start = strtoull(address, NULL, 16);
    return true;
}

/* Keeps a module's last function from claiming whatever is loaded after it. */
static void mark_module_ends(struct kallsyms *kallsyms, FILE *modules)
{
    VEC(uint64_t) ends = {0};
    char line[LINE_SIZE];
    uint64_t start = 0;
    uint64_t size = 0;
    while (fgets(line, sizeof(line), modules)) {
        if (!parse_module(line, &start, &size) || !start)
            continue;
        /* The size includes data, which newer kernels place elsewhere. */
        const size_t at = vec_count_up_to(&kallsyms->entries, start + size);
        const char *module =
            at ? kallsyms->strings.bytes + kallsyms->entries.items[at - 1].module : "";
        const size_t length = strcspn(line, " ");
        if (strlen(module) == length + 2 && strncmp(module + 1, line, length) == 0)
            vec_push(&ends, start + size);
    }
    vec_each (end, &ends)
        vec_push(&kallsyms->entries, (struct kallsyms_entry){.start = *end, .name = NO_NAME});
    vec_free(&ends);
}

static int compare_entries(const void *left, const void *right)
{
    const struct kallsyms_entry *a = left;
    const struct kallsyms_entry *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(a->name, b->name);
}

/* The kernel proper comes sorted, and qsort would double the memory for a moment. */
static void sort_entries(struct kallsyms *kallsyms)
{
    for (size_t i = 1; i < kallsyms->entries.count; i++)
        if (kallsyms->entries.items[i - 1].start > kallsyms->entries.items[i].start) {
            vec_sort(&kallsyms->entries, compare_entries);
            return;
        }
}

static void read_symbols(struct kallsyms *kallsyms, FILE *symbols, FILE *modules,
                         enum kallsyms_scope scope)
{
    char line[LINE_SIZE];
    size_t zeros = 0;
    while (symbols && zeros < HIDDEN_AFTER_LINES && kallsyms->entries.count < MAX_SYMBOLS &&
           !(scope == KALLSYMS_FIXED && kallsyms->text_end) &&
           fgets_unlocked(line, sizeof(line), symbols))
        zeros += parse_symbol(kallsyms, line) == 0;
    sort_entries(kallsyms);
    if (modules && kallsyms->entries.count) {
        mark_module_ends(kallsyms, modules);
        sort_entries(kallsyms);
    }
}

struct kallsyms *kallsyms_parse(FILE *symbols, FILE *modules, enum kallsyms_scope scope)
{
    struct kallsyms *kallsyms = xcalloc(1, sizeof(*kallsyms));
    add_string(kallsyms, "");
    read_symbols(kallsyms, symbols, modules, scope);
    return kallsyms;
}

static void close_stream(FILE **stream)
{
    if (*stream)
        fclose(*stream);
    *stream = NULL;
}

/* A digest of what is loaded, a hundred times cheaper than reading the symbols again. */
static uint64_t digest_loaded_code(void)
{
    uint64_t digest = 0;
    FILE *modules = fopen("/proc/modules", "re");
    if (modules) {
        char line[LINE_SIZE];
        uint64_t start = 0;
        uint64_t size = 0;
        while (fgets(line, sizeof(line), modules))
            if (parse_module(line, &start, &size))
                digest = hash_number(digest + start) + size;
        fclose(modules);
    }
    union bpf_attr request;
    memset(&request, 0, sizeof(request));
    for (int i = 0; i < MAX_BPF_PROGRAMS; i++) {
        if (syscall(SYS_bpf, BPF_PROG_GET_NEXT_ID, &request, sizeof(request)) != 0)
            break;
        request.start_id = request.next_id;
        digest = hash_number(digest + request.next_id);
    }
    return digest;
}

static void read_the_rest(struct kallsyms *kallsyms)
{
    kallsyms->loaded_code = digest_loaded_code();
    FILE *modules = fopen("/proc/modules", "re");
    read_symbols(kallsyms, kallsyms->unread, modules, KALLSYMS_ALL);
    close_stream(&modules);
    close_stream(&kallsyms->unread);
}

struct kallsyms *kallsyms_load(enum kallsyms_scope scope)
{
    struct kallsyms *kallsyms = kallsyms_parse(NULL, NULL, scope);
    kallsyms->unread = fopen("/proc/kallsyms", "re");
    if (kallsyms->unread) /* stdio would read 1 KiB at a time */
        setvbuf(kallsyms->unread, kallsyms->read_buffer, _IOFBF, READ_SIZE);
    if (scope == KALLSYMS_ALL)
        read_the_rest(kallsyms);
    else
        read_symbols(kallsyms, kallsyms->unread, NULL, scope);
    return kallsyms;
}

uint64_t kallsyms_anchor(const struct kallsyms *kallsyms, const char *name)
{
    return strcmp(name, "_text") == 0    ? kallsyms->image_start
           : strcmp(name, "_stext") == 0 ? kallsyms->text_start
                                         : 0;
}

void kallsyms_complete(struct kallsyms *kallsyms)
{
    if (kallsyms->unread)
        read_the_rest(kallsyms);
}

bool kallsyms_update(struct kallsyms **kallsyms)
{
    if ((*kallsyms)->unread) {
        read_the_rest(*kallsyms);
        return true;
    }
    if ((*kallsyms)->loaded_code == digest_loaded_code())
        return false;
    kallsyms_free(*kallsyms);
    *kallsyms = kallsyms_load(KALLSYMS_ALL);
    return true;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    vec_free(&kallsyms->entries);
    buffer_free(&kallsyms->strings);
    close_stream(&kallsyms->unread);
    free(kallsyms);
}

bool kallsyms_is_hidden(const struct kallsyms *kallsyms)
{
    return kallsyms->entries.count == 0;
}

bool kallsyms_is_fixed(const struct kallsyms *kallsyms, uint64_t address)
{
    return address >= kallsyms->text_start && address < kallsyms->text_end;
}

bool kallsyms_find(const struct kallsyms *kallsyms, uint64_t address, struct kernel_symbol *out)
{
    const struct kallsyms_entry *entries = kallsyms->entries.items;
    const char *strings = kallsyms->strings.bytes;
    const size_t after = vec_count_up_to(&kallsyms->entries, address);
    if (!after || address - entries[after - 1].start >= MAX_FUNCTION_SIZE)
        return false;
    const uint64_t start = entries[after - 1].start;
    const struct kallsyms_entry *best = NULL;
    for (size_t at = after; at-- > 0 && entries[at].start == start;)
        if (entries[at].name != NO_NAME &&
            (!best || strspn(strings + entries[at].name, "_") < strspn(strings + best->name, "_")))
            best = &entries[at];
    if (!best)
        return false;
    const uint64_t room = after < kallsyms->entries.count ? entries[after].start - start : SIZE_MAX;
    *out = (struct kernel_symbol){strings + best->name, strings + best->module, start,
                                  room < MAX_FUNCTION_SIZE ? room : MAX_FUNCTION_SIZE};
    return true;
}
