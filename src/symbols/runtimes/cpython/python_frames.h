/* The frames that a Python thread has now, which is a moment after its sample. The thread goes on
 * calling and returning while they are read, so a chain is checked before it is believed. */
#pragma once

#include "symbols/runtimes/cpython/python_code.h"

enum {
    PYTHON_MAX_FRAMES = 512,
    PYTHON_MAX_THREADS = 2048,
    PYTHON_PAGE = 4096,
};

struct python_frame {
    uint64_t address;
    struct python_code *code;
    uint64_t instruction; /* the address of the one that it is at, or 0 */
    uint64_t previous;
    uint64_t since_ns; /* from when it is known to have been there, with these callers */
    bool is_entry;     /* C code called it, so it is the outermost of one call of the eval loop */
    bool is_running;   /* it is known not to be waiting for a Python function that it called */
};

struct python_chain {
    struct python_frame frames[PYTHON_MAX_FRAMES]; /* innermost first */
    size_t count;
    bool is_whole;
};

struct python_thread {
    uint64_t state;
    uint64_t pthread;
};

/* One with only `codes` set is empty. */
struct python_frames {
    struct python_codes *codes;
    VEC(struct python_thread) threads; /* newest first */
    struct map states;                 /* by thread id */
    /* Frames lie one after another, so one read gives many, all from the same moment. */
    uint8_t window[PYTHON_PAGE + PYTHON_STRUCT_SIZE];
    uint64_t window_start;
    size_t window_size;
};

void python_frames_free(struct python_frames *frames);

/* The chain of the thread whose stack holds `stack_pointer`. It is empty if none could be read. */
void python_chain_read(struct python_frames *frames, pid_t tid, uint64_t stack_pointer,
                       struct python_chain *chain);
/* What lies at an address, where a frame that has returned may linger. False if that is no frame.
 */
bool python_frame_read(struct python_frames *frames, uint64_t address, struct python_frame *frame);
