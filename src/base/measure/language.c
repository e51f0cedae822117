#include "base/measure/language.h"

static const char *const names[LANGUAGE_COUNT] = {
    [LANGUAGE_C] = "c",
    [LANGUAGE_CPP] = "c++",
    [LANGUAGE_RUST] = "rust",
    [LANGUAGE_GO] = "go",
    [LANGUAGE_PYTHON] = "python",
    [LANGUAGE_JAVA] = "java",
    [LANGUAGE_JAVASCRIPT] = "javascript",
    [LANGUAGE_ASSEMBLY] = "assembly",
    [LANGUAGE_FORTRAN] = "fortran",
    [LANGUAGE_OCAML] = "ocaml",
};

const char *language_name(enum language language)
{
    return names[language];
}
