#include "model/compare/diff_match.h"

#include "base/text/text.h"
#include "model/storage/sample_scan.h"

#define MAX_NAMESAKES 8

/* Ways to know a function again, the surest first. An address means nothing across builds, so the
 * looser ones leave out a function that is named after its address. */
enum match_rule {
    MATCH_BUILD,  /* the same place in the same build, under any file name */
    MATCH_SOURCE, /* as the next, and from a source file of the same name */
    MATCH_MODULE, /* the same name, in a file of the same name */
    MATCH_NAME,   /* the same name, in a file that the other side does not have: it was renamed */
    MATCHES,
};

size_t diff_name_length(const char *name)
{
    const bool plain = !strpbrk(name, " (:/") && *name != '.';
    if (!plain) {
        const char *clone = strstr(name, " [clone ");
        return clone ? (size_t)(clone - name) : strlen(name);
    }
    /* In Go, Java and Python a dot is part of the name. */
    static const char *const kinds[] = {"isra", "part",       "constprop", "cold",  "lto_priv",
                                        "llvm", "localalias", "__uniq",    "__part"};
    for (const char *dot = strchr(name, '.'); dot; dot = strchr(dot + 1, '.')) {
        const size_t word = strcspn(dot + 1, ".");
        bool suffix = word && strspn(dot + 1, "0123456789") == word && dot == strchr(name, '.');
        for (size_t i = 0; i < COUNT_OF(kinds); i++)
            suffix |= strlen(kinds[i]) == word && strncmp(dot + 1, kinds[i], word) == 0;
        if (suffix)
            return (size_t)(dot - name);
    }
    return strlen(name);
}

/* 0 if the function cannot be matched this way. */
static uint64_t match_key(const struct diff_match *matches, size_t side, size_t row,
                          enum match_rule match)
{
    const struct function *function = matches->tables[side].rows[row].function;
    const struct module *module = function->module;
    if (matches->partners[side][row] || !(matches->tables[side].rows[row].self > 0))
        return 0;
    if (match == MATCH_BUILD && function->nameless && !function->start && *module->build_id)
        return hash_number(hash_text(module->build_id)) ^ hash_text(function->name);
    if (match == MATCH_BUILD)
        return *module->build_id && function->start
                   ? hash_number(hash_text(module->build_id) ^ function->start)
                   : 0;
    if (function->nameless && *module->build_id)
        return 0;
    const uint64_t name =
        hash_bytes(function->name,
                   function->nameless ? strlen(function->name) : diff_name_length(function->name));
    if (match == MATCH_SOURCE)
        return *function->file ? hash_number(hash_number(name) ^ hash_text(module->name)) ^
                                     hash_text(text_base_name(function->file))
                               : 0;
    if (match == MATCH_MODULE)
        return hash_number(name) ^ hash_text(module->name);
    return map_get(&matches->modules[!side], hash_text(module->name)) ? 0 : name + module->kernel;
}

/* Among namesakes, the heaviest on each side go together. Returns whether any were paired. */
static bool pair_by(struct diff_match *matches, enum match_rule match)
{
    struct map waiting = {0};
    for (size_t row = matches->tables[0].count; row-- > 0;)
        map_put(&waiting, match_key(matches, 0, row, match), row + 1);
    map_remove(&waiting, 0);
    bool paired = false;
    for (size_t row = 0; row < matches->tables[1].count; row++) {
        const uint64_t key = match_key(matches, 1, row, match);
        const size_t partner = map_get(&waiting, key);
        if (!partner)
            continue;
        map_remove(&waiting, key);
        matches->partners[0][partner - 1] = row + 1;
        matches->partners[1][row] = partner;
        paired = true;
    }
    map_free(&waiting);
    return paired;
}

struct diff_match diff_match_functions(const struct snapshot *const sides[2],
                                       const struct query *query)
{
    struct diff_match matches = {0};
    for (size_t side = 0; side < 2; side++) {
        const struct symbol_table table = flat_profile_by_function(sides[side], query);
        matches.tables[side] = table;
        matches.partners[side] = xcalloc(table.count, sizeof(size_t));
        for (size_t row = 0; row < table.count; row++)
            map_put(&matches.modules[side], hash_text(table.rows[row].module->name), 1);
    }
    for (enum match_rule match = 0; match < MATCHES; match++)
        for (size_t round = 0; round < MAX_NAMESAKES && pair_by(&matches, match); round++)
            continue;
    return matches;
}

void diff_match_free(struct diff_match *matches)
{
    for (size_t side = 0; side < 2; side++) {
        symbol_table_free(&matches->tables[side]);
        map_free(&matches->modules[side]);
        free(matches->partners[side]);
    }
}
