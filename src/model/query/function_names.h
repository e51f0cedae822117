/* Shorter forms of a function's name that still say which function it is. */
#pragma once

#include "base/buffer.h"

enum {
    NAME_PLAIN_CHARACTERS = 48
};

/* Turns Rust's "<Type as Trait>::next" and "path::<impl Trait for Type>::next" into "Type::next",
 * and V8's "JS:*f /srv/a.js:2:21" into "f a.js:2:21". Any other name stays as it is. */
void name_simplify(struct buffer *name);
/* Adds a name for a sentence: printable, without its arguments, and not too long. */
void name_add_plain(struct buffer *out, const char *full_name);
