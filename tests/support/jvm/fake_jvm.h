/* The memory of a small JVM, laid out as its own tables say, for the tests and the fuzzer. Its
 * class is shop/Till in Till.java. */
#pragma once

#include "symbols/runtimes/runtime_reader.h"

enum {
    FAKE_JVM_BASE = 0x10000000,
    FAKE_JVM_SIZE = 0x8000,
    FAKE_JVM_STACK = 0x70000000,
    FAKE_JVM_STACK_WORDS = 64,
    FAKE_JVM_FRAME_WORDS = 6, /* of every compiled method, whose original pc is in the second */
    /* Offsets in every compiled method. */
    FAKE_JVM_CALL = 0x40, /* a return address: bytecode 8, in the inlined method if there is one */
    FAKE_JVM_DEOPT = 0x90,
};

struct fake_jvm {
    uint8_t memory[FAKE_JVM_SIZE];
    size_t used;
    bool ended; /* every read fails */
    uint64_t stack[FAKE_JVM_STACK_WORDS];
    uint64_t version;     /* the address of the JDK's number */
    uint64_t interpreter; /* an address in it */
    uint64_t call_stub_return;

    uint64_t thread_list;
    uint64_t code_heap;
    uint64_t segment_map;
    uint32_t compilations;
    struct registry registry;
    struct runtime_file file;
    struct runtime_process process;
    void *state;
};

/* `omitted` is the name of a field that its tables lack, or NULL. */
struct fake_jvm *fake_jvm_create(const char *omitted);
void fake_jvm_destroy(struct fake_jvm *jvm);
void fake_jvm_put(struct fake_jvm *jvm, uint64_t address, uint64_t value, size_t size);

/* Its bytecodes 0 to 7 are on `line`, and 8 to 15 on the line 300 further on. */
uint64_t fake_jvm_method(struct fake_jvm *jvm, const char *name, uint8_t line);
uint64_t fake_jvm_bytecode(const struct fake_jvm *jvm, uint64_t method, unsigned index);
/* Fills or replaces one of six places in the code heap, and returns where its code starts.
 * `inlined` may be 0. */
uint64_t fake_jvm_compile(struct fake_jvm *jvm, size_t place, uint64_t method, uint64_t inlined);
/* Adds a thread that waits for `monitor`, if that is not 0. A monitor starts with its owner. */
uint64_t fake_jvm_thread(struct fake_jvm *jvm, pid_t tid, uint64_t monitor);
uint64_t fake_jvm_allocate(struct fake_jvm *jvm, size_t size);

/* Whether the reader takes it. */
bool fake_jvm_open(struct fake_jvm *jvm);
/* Walks `stack` from its first word, as far as the reader goes. `frames` has STACK_MAX_FRAMES. */
struct runtime_stack fake_jvm_walk(struct fake_jvm *jvm, uint64_t pc, uint64_t frame_pointer,
                                   const struct code_function **frames);
