/* The language that a function was written in. Recordings hold the numbers, so add at the end. */
#pragma once

enum language {
    LANGUAGE_UNKNOWN,
    LANGUAGE_C,
    LANGUAGE_CPP,
    LANGUAGE_RUST,
    LANGUAGE_GO,
    LANGUAGE_PYTHON,
    LANGUAGE_JAVA,
    LANGUAGE_JAVASCRIPT,
    LANGUAGE_ASSEMBLY,
    LANGUAGE_FORTRAN,
    LANGUAGE_OCAML,
    LANGUAGE_COUNT,
};

/* "c++", "python" and so on. NULL for LANGUAGE_UNKNOWN. */
const char *language_name(enum language language);
