/* The interpreters whose scripts perftop cannot name. More symbols would name only more of the
 * interpreter, so their users are told what does show a script's functions. */
#pragma once

struct interpreter {
    const char *language;
    const char *const *programs;  /* each may end in a version number */
    const char *const *libraries; /* how their names start */
    const char *remedy;
};

/* By the base name of a file, or NULL. */
const struct interpreter *interpreter_of_file(const char *name);
/* The notice, as "cause; what to do". The caller frees it. */
char *interpreter_advice(const struct interpreter *interpreter);
