#include "model/programs/command_line.h"

#include "base/text/text.h"
#include "model/storage/sample_scan.h"

enum {
    COMMAND_MOST_BYTES = 4096,
    BRIEF_BYTES = 48,
};

struct command_word {
    const char *start;
    size_t size;
};

const char *command_keep(const char *command)
{
    const size_t size = strnlen(command, COMMAND_MOST_BYTES);
    return size ? memcpy(refcount_create(size + 1, NULL), command, size) : NULL;
}

/* Start it at the command, with a size of 0. */
static bool next_word(struct command_word *word)
{
    word->start += word->size;
    word->start += strspn(word->start, " ");
    word->size = strcspn(word->start, " ");
    return word->size > 0;
}

static uint64_t word_key(const char *name, struct command_word word)
{
    return hash_number(hash_text(name)) + hash_bytes(word.start, word.size);
}

static bool is_source_file(struct command_word word)
{
    static const char *const endings[] = {".c", ".cc", ".cpp", ".cxx", ".C",
                                          ".m", ".S",  ".f90", ".cu",  ".rs"};
    for (size_t i = 0; i < COUNT_OF(endings) && word.start[0] != '-'; i++) {
        const size_t size = strlen(endings[i]);
        if (word.size > size && memcmp(word.start + word.size - size, endings[i], size) == 0)
            return true;
    }
    return false;
}

static void add_file_name(struct buffer *out, struct command_word word)
{
    const char *slash = memrchr(word.start, '/', word.size);
    const char *start = slash ? slash + 1 : word.start;
    buffer_printf(out, " %.*s", (int)(word.start + word.size - start), start);
}

void command_words_add(struct command_words *words, const char *name, const char *command)
{
    words->processes++;
    map_put(&words->counts, hash_text(name), map_get(&words->counts, hash_text(name)) + 1);
    for (struct command_word word = {command, 0}; next_word(&word);) {
        const uint64_t key = word_key(name, word);
        if (map_get(&words->last_user, key) != words->processes)
            map_put(&words->counts, key, map_get(&words->counts, key) + 1);
        map_put(&words->last_user, key, words->processes);
    }
}

void command_words_distinguish(const struct command_words *words, const char *name,
                               const char *command, struct buffer *out)
{
    const uint64_t namesakes = map_get(&words->counts, hash_text(name));
    const size_t start = out->size;
    for (struct command_word word = {command, 0}; next_word(&word);) {
        /* The first word is often the name again, or its path. */
        if (map_get(&words->counts, word_key(name, word)) == namesakes ||
            (word.start == command && memmem(word.start, word.size, name, strlen(name))))
            continue;
        if (is_source_file(word)) {
            buffer_truncate(out, start);
            add_file_name(out, word);
            return;
        }
        buffer_printf(out, " %.*s", (int)word.size, word.start);
    }
}

void command_words_free(struct command_words *words)
{
    map_free(&words->counts);
    map_free(&words->last_user);
}

void command_add_brief(struct buffer *out, const char *name, const char *command)
{
    struct buffer brief = {0};
    struct command_word word = {command, 0};
    while (next_word(&word) && !is_source_file(word))
        continue;
    if (word.size) {
        buffer_add_text(&brief, name);
        add_file_name(&brief, word);
    } else {
        const char *slash = memrchr(command, '/', strcspn(command, " "));
        buffer_add_text(&brief, slash ? slash + 1 : command);
    }
    if (brief.size > BRIEF_BYTES) {
        buffer_truncate(&brief, BRIEF_BYTES);
        buffer_add_text(&brief, "...");
    }
    text_add_printable(out, buffer_text(&brief));
    buffer_free(&brief);
}
