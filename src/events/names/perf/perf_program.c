#include "events/names/perf/perf_program.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/os/clock.h"
#include "base/os/subprocess.h"

#define USUAL_PATH "/usr/bin:/bin"

enum {
    TIMEOUT_S = 10,
    OUTPUT_LIMIT = 32 << 20,
};

/* A perftop with file capabilities does not trust its environment. */
static const char *variable(const char *name, const char *otherwise)
{
    const char *value = secure_getenv(name);
    return value ? value : otherwise;
}

/* Relative folders are left out: nobody asked to run a program from the working directory. */
char *perf_program_find(const char *root)
{
    char *copy = xstrdup(variable("PATH", USUAL_PATH));
    char *rest = copy;
    char *found = NULL;
    for (const char *folder = NULL; !found && (folder = strsep(&rest, ":"));) {
        char *path = xasprintf("%s%s/perf", root, folder);
        struct stat status;
        if (*folder == '/' && stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            access(path, X_OK) == 0)
            found = path;
        else
            free(path);
    }
    free(copy);
    return found;
}

static const char *run(const char *program, const char *const *arguments, bool with_errors,
                       struct buffer *out)
{
    char *path = xasprintf("PATH=%s", variable("PATH", USUAL_PATH));
    char *libraries = xasprintf("LD_LIBRARY_PATH=%s", variable("LD_LIBRARY_PATH", ""));
    /* In a narrow terminal, perf would break an encoding over two lines. */
    const char *const environment[] = {path, libraries, "COLUMNS=4000", "PERF_CONFIG=/dev/null",
                                       NULL};
    const struct subprocess perf = {.path = program,
                                    .arguments = arguments,
                                    .environment = environment,
                                    .with_errors = with_errors,
                                    .timeout_ns = TIMEOUT_S * NS_PER_S,
                                    .output_limit = OUTPUT_LIMIT};
    const char *problem = subprocess_read(&perf, out);
    free(libraries);
    free(path);
    return problem;
}

const char *perf_program_list(const char *program, struct buffer *out)
{
    return run(program, (const char *[]){"perf", "list", "--details", "--deprecated", "pmu", NULL},
               false, out);
}

/* perf leaves out the fields that are 0. */
static unsigned long long field(const char *attributes, const char *label)
{
    const char *found = strstr(attributes, label);
    return found ? strtoull(found + strlen(label), NULL, 0) : 0;
}

char *perf_program_encode(const char *program, const char *pmu, const char *event)
{
    char *name = xasprintf("%s/%s/", pmu, event);
    struct buffer out = {0};
    /* It prints the attributes before it opens the event, so it does not matter if that fails. */
    run(program, (const char *[]){"perf", "stat", "-vv", "-e", name, program, "version", NULL},
        true, &out);
    const char *start = strstr(buffer_text(&out), "perf_event_attr:\n");
    const char *end = start ? strstr(start, "\n---") : NULL;
    char *terms = NULL;
    if (end) {
        buffer_truncate(&out, (size_t)(end - out.bytes));
        terms = xasprintf("config=%#llx,config1=%#llx,config2=%#llx", field(start, " config "),
                          field(start, " config1 }"), field(start, " config2 }"));
    }
    buffer_free(&out);
    free(name);
    return terms;
}
