#include "model/diagnose/wait_site.h"

#include "base/measure/link_kind.h"
#include "base/text/text.h"
#include "model/diagnose/event_loop.h"
#include "model/query/stacks.h"
#include "model/storage/sample_scan.h"

/* The ways to wait that any program has. The outermost sign on a stack decides, since each way is
 * built on simpler ones. */
static const struct wait_sign native_signs[] = {
    {"mutex_lock", NATURE_LOCK, NULL},
    {"mutex_timedlock", NATURE_LOCK, NULL},
    {"mutex_clocklock", NATURE_LOCK, NULL},
    {"lll_lock_wait", NATURE_LOCK, NULL},
    {"rwlock_", NATURE_LOCK, NULL},
    {"::lock", NATURE_LOCK, NULL},
    {"_contended", NATURE_LOCK, NULL},
    {"cond_wait", NATURE_WORK, NULL},
    {"cond_timedwait", NATURE_WORK, NULL},
    {"cond_clockwait", NATURE_WORK, NULL},
    {"pthread_join", NATURE_WORK, NULL},
    {"clockjoin", NATURE_WORK, NULL},
    {"sem_", NATURE_WORK, NULL},
    {0},
};

/* Old versions of Python give a method no class, so its signs go by "file:method". */
static const struct wait_sign *sign_in_python(const struct function *function)
{
    char *name = xstrdup(runtime_past_tier(function->name));
    name[strcspn(name, ":")] = '\0';
    const char *dot = strrchr(name, '.');
    char *place = xasprintf("%s:%s", function->module->name, dot ? dot + 1 : name);
    const struct wait_sign *sign = wait_sign_find(runtime_python.wait_signs, place);
    free(place);
    free(name);
    return sign;
}

static const struct wait_sign *sign_of(const struct function *function)
{
    if (function->module->kernel)
        return NULL;
    if (function->language == LANGUAGE_PYTHON)
        return function->origin == ORIGIN_RUNTIME ? sign_in_python(function) : NULL;
    const struct wait_sign *sign = wait_sign_find(native_signs, function->name);
    /* A program is free to use a runtime's names for something else. */
    if (!sign && function->origin == ORIGIN_RUNTIME)
        for (size_t i = 0; runtimes[i] && !sign; i++)
            sign = wait_sign_find(runtimes[i]->wait_signs, function->name);
    return sign;
}

static void read_signs(struct wait_site *site, const struct function *const *frames, size_t depth)
{
    bool hinted = false; /* a name such as take_lock, which counts if nothing else does */
    const struct wait_sign *callee = NULL;
    while (depth--) {
        const struct function *function = frames[depth];
        const struct wait_sign *sign = sign_of(function);
        site->in_script |= function->language == LANGUAGE_JAVASCRIPT;
        for (size_t i = 0; runtimes[i]; i++)
            site->in_script |= names_occur_in(runtimes[i]->script_parts, function->name);
        hinted |= !function->module->kernel && function->language != LANGUAGE_PYTHON &&
                  (strstr(function->name, "_lock") || strstr(function->name, "Lock"));
        /* Python's queues and conditions take their locks from within its library. */
        if (callee && callee->nature == NATURE_LOCK_OR_WORK &&
            function->language == LANGUAGE_PYTHON && function->origin == ORIGIN_PROGRAM)
            site->nature = NATURE_LOCK;
        callee = sign;
        /* To take the mutex again on leaving a condition's wait is still to wait for a lock. */
        if (!sign || site->for_gil ||
            (site->nature == NATURE_LOCK && sign->nature == NATURE_WORK && !sign->word))
            continue;
        site->for_gil = sign->nature == NATURE_GIL;
        site->nature = site->for_gil ? NATURE_LOCK : sign->nature;
        site->call = sign->word ? sign->word : site->call;
    }
    site->call_is_word = site->call != NULL;
    if (hinted && site->nature == NATURE_UNKNOWN)
        site->nature = NATURE_LOCK;
}

struct wait_site wait_site_of(const struct snapshot *snapshot, uint32_t stack)
{
    const struct function *frames[STACK_MAX_DEPTH];
    const size_t depth = stack_frames(snapshot, stack, frames);
    const struct function *culprit = stack_culprit(snapshot, stack);
    struct wait_site site = {0};
    read_signs(&site, frames, depth);
    site.in_script |= !site.for_gil && stack_is_in_callback(snapshot, stack);
    if (!culprit)
        return site;
    const enum code_origin origin = culprit->origin;
    if (site.call_is_word && origin != ORIGIN_PROGRAM)
        return site;
    size_t at = depth - 1;
    while (at && frames[at] != culprit)
        at--;
    if (!site.call && origin == ORIGIN_PROGRAM) {
        size_t callee = at + 1;
        while (callee < depth && frames[callee]->nameless)
            callee++;
        site.call = callee < depth && !frames[callee]->module->kernel ? frames[callee]->name : NULL;
    }
    for (at++; at-- > 0 && site.frame_count < WAIT_SITE_FRAMES;)
        if (frames[at]->origin == origin &&
            (!site.frame_count || strcmp(frames[at]->name, "_start") != 0))
            site.frames[site.frame_count++] = frames[at];
    return site;
}

const char *wait_site_name(const struct wait_site *site)
{
    return site->frame_count ? site->frames[0]->name : site->call;
}

bool wait_site_is_sleep(const struct wait_site *site)
{
    return site->call_is_word && strstr(site->call, "sleep");
}

struct map wait_stacks_that_sleep(const struct snapshot *snapshot, enum window window)
{
    struct map stacks = {0};
    const struct query query = {.window = window};
    struct sample_scan scan = scan_kind(snapshot, &query, BUCKET_LINK);
    while (scan_next(&scan)) {
        struct link_subject subject;
        memcpy(&subject, &scan.bucket->key.subject, sizeof(subject));
        if (subject.kind == LINK_TIMEOUT)
            map_put(&stacks, scan.bucket->key.stack, 1);
    }
    return stacks;
}

size_t wait_site_past_wrappers(const struct wait_site *site)
{
    for (size_t i = 0; i < site->frame_count; i++) {
        const char *name = site->frames[i]->name;
        if (!site->frames[i]->nameless && !text_starts_with(name, "Wait") &&
            !text_starts_with(name, "std::") && !text_starts_with(name, "__gthread"))
            return i;
    }
    return 0;
}

uint64_t wait_site_place(const struct wait_site *site, enum wait_reason reason)
{
    const char *name = wait_site_name(site);
    return hash_number(name ? hash_text(runtime_past_tier(name)) : 0) ^
           hash_text(site->for_gil ? "gil" : wait_reason_name(reason));
}
