/* Command lines: keeping them, and finding the words that tell like processes apart. */
#pragma once

#include "base/buffer.h"
#include "base/map.h"

/* A reference-counted copy of bounded length; NULL for an empty one. */
const char *command_keep(const char *command);

/* How many processes of each name have each word. A zeroed one is empty. */
struct command_words {
    struct map counts;
    struct map last_user; /* so that a word counts once for each process */
    uint64_t processes;
};

void command_words_add(struct command_words *words, const char *name, const char *command);
/* Adds, each after a space, the words that some process of this name lacks. If one of them is a
 * source file, it adds that alone. */
void command_words_distinguish(const struct command_words *words, const char *name,
                               const char *command, struct buffer *out);
void command_words_free(struct command_words *words);

/* Adds a printable short form: the name with the source file if there is one, else the start of
 * the command without its program's directory. */
void command_add_brief(struct buffer *out, const char *name, const char *command);
