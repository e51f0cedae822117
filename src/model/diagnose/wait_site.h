/* What a blocked thread's stack says about its wait. */
#pragma once

#include "base/map.h"
#include "base/measure/wait_reason.h"
#include "base/runtimes/runtime.h"
#include "model/query/query.h"

enum {
    WAIT_SITE_FRAMES = 4
};

struct wait_site {
    /* What the program called: "fsync", or in a language's own word, "Thread.sleep". Or NULL. */
    const char *call;
    bool call_is_word; /* `call` is such a word */
    /* The function to blame, then its nearest callers. None if only the word is known. */
    const struct function *frames[WAIT_SITE_FRAMES];
    size_t frame_count;
    enum wait_nature nature;
    bool for_gil;
    bool in_script; /* under JavaScript or asyncio, so that the event loop cannot turn */
};

struct wait_site wait_site_of(const struct snapshot *snapshot, uint32_t stack);
/* The one name for the place, or NULL for no stack. */
const char *wait_site_name(const struct wait_site *site);
/* Whether it is a language's own sleep, which the kernel may see as a wait on a futex. */
bool wait_site_is_sleep(const struct wait_site *site);
/* The stacks that were seen to poll no descriptors, which is a way to sleep. The caller frees it.
 */
struct map wait_stacks_that_sleep(const struct snapshot *snapshot, enum window window);
/* The index of the first frame that has a name and is no mere wrapper for waiting; else 0. */
size_t wait_site_past_wrappers(const struct wait_site *site);
/* Equal for waits that share that name and their reason, in any run. */
uint64_t wait_site_place(const struct wait_site *site, enum wait_reason reason);
