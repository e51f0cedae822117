#include "app/options/complete.h"

#include <glob.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "app/modes/list.h"
#include "app/options/option_table.h"
#include "app/pipeline/replay.h"
#include "base/text/text.h"
#include "target/process_list.h"

/* The word being completed: its first `kept` bytes stay, as in "--event=cycles,". */
struct partial {
    const char *word;
    size_t kept;
    struct buffer *out;
};

static void offer(const struct partial *partial, const char *candidate, const char *description)
{
    const char *typed = partial->word + partial->kept;
    if (!*candidate || strncasecmp(candidate, typed, strlen(typed)) != 0)
        return;
    buffer_printf(partial->out, "%.*s%s%s", (int)partial->kept, partial->word, candidate,
                  *description ? "\t" : "");
    text_add_printable(partial->out, description);
    buffer_add_text(partial->out, "\n");
}

static void offer_options(const struct partial *partial)
{
    size_t count = 0;
    const struct option_row *rows = option_rows(&count);
    for (size_t i = 0; i < count; i++) {
        char spelling[OPTION_MAX_SPELLING];
        offer(partial, option_spelling(&rows[i], spelling), rows[i].help);
        if (rows[i].name && rows[i].letter)
            offer(partial, (char[]){'-', rows[i].letter, '\0'}, rows[i].help);
    }
}

static void offer_names(const struct partial *partial,
                        void (*list)(const struct machine *, struct buffer *))
{
    struct machine *machine = machine_open("");
    struct buffer names = {0};
    list(machine, &names);
    for (char *rest = names.bytes; rest;)
        offer(partial, strsep(&rest, "\n"), "");
    buffer_free(&names);
    machine_close(machine);
}

static void offer_processes(const struct partial *partial)
{
    struct process_list *list = process_list_create();
    size_t count = 0;
    const struct process_entry *entries = process_list_scan(list, 0, &count);
    for (size_t i = 0; i < count; i++) {
        char *pid = xasprintf("%d", entries[i].pid);
        if (!entries[i].kernel_thread && entries[i].pid != getpid())
            offer(partial, pid, entries[i].command);
        free(pid);
    }
    process_list_destroy(list);
}

static void offer_values(struct partial *partial, const struct option_row *row)
{
    buffer_add_text(partial->out, row->completion == COMPLETE_FILES ? "files\n" : "words\n");
    for (size_t i = 0; option_choice(row, i); i++)
        offer(partial, option_choice(row, i), "");
    for (size_t i = partial->kept; partial->word[i]; i++)
        if (strchr(",+{", partial->word[i]))
            partial->kept = i + 1;
    if (row->completion == COMPLETE_EVENTS)
        offer_names(partial, list_event_names);
    else if (row->completion == COMPLETE_METRIC_SETS)
        offer_names(partial, list_metric_set_names);
    else if (row->completion == COMPLETE_PROCESSES)
        offer_processes(partial);
}

/* The option that a word ends in, and how many more words it takes. */
static const struct option_row *read_option(const char *word, size_t *pending)
{
    const struct option_row *row = option_find(word);
    for (const char *letter = word + 1; !row && word[1] != '-' && *letter; letter++) {
        const struct option_row *next = option_find((char[]){'-', *letter, '\0'});
        if (!letter[1])
            row = next;
        else if (!next || next->argument)
            break;
    }
    *pending = !row || !row->argument ? 0 : row->value == VALUE_TWO_TEXTS ? 2 : 1;
    return row;
}

/* Once a word has a dot, a file of samples is likelier than a command. */
static bool begins_file_of_samples(const char *word)
{
    char *pattern = xasprintf("%s*", word);
    glob_t matches = {0};
    bool found = false;
    if (strchr(word, '.') && !strchr(word, '/') && glob(pattern, 0, NULL, &matches) == 0)
        for (size_t i = 0; i < matches.gl_pathc && !found; i++)
            found = replay_recognises(matches.gl_pathv[i]);
    globfree(&matches);
    free(pattern);
    return found;
}

void complete_words(struct buffer *out, char *const *words, size_t count)
{
    const struct option_row *row = NULL;
    size_t pending = 0;
    for (size_t i = 0; i + 1 < count; i++) {
        if (pending) {
            pending--;
        } else if (replay_recognises(words[i])) {
            continue;
        } else if (words[i][0] != '-' || strcmp(words[i], "--") == 0) {
            buffer_printf(out, "command %zu\n", i + (words[i][0] == '-'));
            return;
        } else {
            row = read_option(words[i], &pending);
        }
    }
    struct partial partial = {.word = count ? words[count - 1] : "", .out = out};
    if (!pending && text_starts_with(partial.word, "--") && strchr(partial.word, '=')) {
        partial.kept = strcspn(partial.word, "=") + 1;
        char *spelling = xstrndup(partial.word, partial.kept - 1);
        row = read_option(spelling, &pending);
        free(spelling);
    }
    if (pending && row) {
        offer_values(&partial, row);
    } else if (begins_file_of_samples(partial.word)) {
        buffer_add_text(out, "files\n");
    } else if (partial.word[0] && partial.word[0] != '-') {
        buffer_printf(out, "command %zu\n", count - 1);
    } else {
        buffer_add_text(out, "words\n");
        offer_options(&(struct partial){.word = partial.word, .out = out});
    }
}
