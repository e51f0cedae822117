/* Where waits look alike from outside, the words in the program's own names often tell them apart.
 * Words are parted by anything but a letter, or by a capital. Lists of them end at NULL. */
#pragma once

#include "model/diagnose/wait_site.h"

bool name_has_word(const char *name, const char *const *words);
/* Leaves out the function's class, namespace and arguments. False for NULL. */
bool function_has_word(const struct function *function, const char *const *words);
/* In the function to blame, or its nearest callers. */
bool site_has_word(const struct wait_site *site, const char *const *words);
