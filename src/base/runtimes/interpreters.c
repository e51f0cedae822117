#include "base/runtimes/interpreters.h"

#include "base/alloc.h"
#include "base/runtimes/runtime.h"

static const struct interpreter interpreters[] = {
    {"Ruby", NAMES("ruby"), NAMES("libruby.", "libruby-"),
     "rbspy or stackprof shows them, and from Ruby 3.3 `ruby --yjit --yjit-perf` names the "
     "compiled ones here"},
    {"PHP", NAMES("php", "php-fpm", "php-cgi"), NAMES("libphp"),
     "phpspy, Excimer or Xdebug's profiler shows them"},
    {"Perl", NAMES("perl"), NAMES("libperl."), "Devel::NYTProf shows them: perl -d:NYTProf SCRIPT"},
    {"Lua", NAMES("luajit", "luajit-"), NAMES("libluajit"), "`luajit -jp SCRIPT` shows them"},
    {"Lua", NAMES("lua"), NAMES("liblua5", "liblua.", "liblua-"),
     "a profiler that is built on debug.sethook shows them"},
    {"R", NAMES("R"), NAMES("libR.so"), "Rprof() shows them"},
    {"Tcl", NAMES("tclsh", "wish"), NAMES("libtcl8", "libtcl9"),
     "the profiler package of Tcllib shows them"},
    {"Python", NAMES("pypy"), NAMES("libpypy"), "under PyPy, vmprof shows them"},
};

const struct interpreter *interpreter_of_file(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(interpreters); i++)
        if (names_are_program(interpreters[i].programs, name) ||
            names_start(interpreters[i].libraries, name))
            return &interpreters[i];
    return NULL;
}

char *interpreter_advice(const struct interpreter *interpreter)
{
    return xasprintf("the script's own %s functions are not shown, only the interpreter's; %s",
                     interpreter->language, interpreter->remedy);
}
