/* Shell completion, from the option table. The scripts in contrib/completions run
 * `perftop --complete WORD...` with the words up to the cursor, the last perhaps empty. The first
 * line of the answer is one of
 *
 *   words       the candidates follow, a line each, perhaps with a tab and a description
 *   files       complete a file's name
 *   command N   a command begins at word N, counted from 0: complete that instead */
#pragma once

#include "base/buffer.h"

#define COMPLETE_OPTION "--complete"

void complete_words(struct buffer *out, char *const *words, size_t count);
