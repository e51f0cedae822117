/* Other forms of a function's name that still say which function it is. */
#pragma once

#include "base/buffer.h"
#include "model/snapshot.h"

enum {
    NAME_PLAIN_CHARACTERS = 48
};

/* Its name and, if its module has another function of that name, its file: "helper [a.c]". */
const char *function_label(const struct snapshot *snapshot, const struct function *function);

/* Turns Rust's "<Type as Trait>::next" and "path::<impl Trait for Type>::next" into "Type::next",
 * and V8's "JS:*f /srv/a.js:2:21" into "f a.js:2:21". Any other name stays as it is. */
void name_simplify(struct buffer *name);
/* Adds a name for a sentence: printable, without its arguments, and not too long. */
void name_add_plain(struct buffer *out, const char *full_name);
