#include "symbols/runtimes/hotspot/vm/codelets.h"

#include <string.h>

#include "base/text/text.h"

enum {
    MAX_CODELETS = 512
};

static void read_codelets(struct codelets *codelets, const struct vm *vm)
{
    const uint64_t queue = vm_read_static(vm, VM_INTERPRETER_CODE, 8);
    const uint64_t start = vm_read_field(vm, queue, VM_QUEUE_BUFFER, 8);
    const uint64_t end = vm_read_field(vm, queue, VM_QUEUE_END, 4);
    codelets->notable.count = 0;
    uint64_t at = 0;
    for (size_t i = 0; i < MAX_CODELETS && at < end; i++) {
        char name[32];
        const struct address_range code = {start + at,
                                           vm_read_field(vm, start + at, VM_CODELET_SIZE, 4)};
        vm_read_text(vm, vm_read_field(vm, code.start, VM_CODELET_DESCRIPTION, 8), name,
                     sizeof(name));
        if (text_starts_with(name, "method entry point"))
            vec_push(&codelets->notable, (struct codelet){code, CODELET_ENTRY});
        else if (text_ends_with(name, "return") || text_starts_with(name, "return_register"))
            vec_push(&codelets->notable, (struct codelet){code, CODELET_RETURN});
        at += code.size;
    }
    codelets->read = vm->process->memory.reads_left != 0;
}

enum codelet_kind codelet_kind_at(struct codelets *codelets, const struct vm *vm, uint64_t pc)
{
    if (!codelets->read)
        read_codelets(codelets, vm);
    vec_each (codelet, &codelets->notable)
        if (range_holds(codelet->code, pc))
            return codelet->kind;
    return CODELET_BODY;
}
