/* bpf_filter CPU_MS: spends most of its time in a BPF program named busy_filter, which filters a
 * socket pair of its own. Exits with 77 if BPF is denied. */
#include "../workload.h"

#include <linux/bpf.h>
#include <sys/socket.h>
#include <sys/syscall.h>

enum {
    INSTRUCTIONS = 4000,
    EXIT_DENIED = 77
};

static int load_filter(void)
{
    static struct bpf_insn code[INSTRUCTIONS] = {{.code = BPF_LDX | BPF_MEM | BPF_W, .src_reg = 1}};
    for (int i = 1; i < INSTRUCTIONS - 2; i++)
        code[i] = (struct bpf_insn){.code = BPF_ALU64 | BPF_MUL, .imm = 12345};
    code[INSTRUCTIONS - 2].code = BPF_ALU64 | BPF_MOV; /* keep none of the packet */
    code[INSTRUCTIONS - 1].code = BPF_JMP | BPF_EXIT;
    static union bpf_attr request = {.prog_type = BPF_PROG_TYPE_SOCKET_FILTER,
                                     .insn_cnt = INSTRUCTIONS,
                                     .prog_name = "busy_filter"};
    request.insns = (uintptr_t)code;
    request.license = (uintptr_t) "MIT";
    return (int)syscall(SYS_bpf, BPF_PROG_LOAD, &request, sizeof(request));
}

int main(int argc, char **argv)
{
    const long cpu_ms = argument(argc, argv, 1, 300);
    const int filter = load_filter();
    if (filter < 0)
        return EXIT_DENIED;
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == 0, "socketpair");
    require(setsockopt(ends[0], SOL_SOCKET, SO_ATTACH_BPF, &filter, sizeof(filter)) == 0, "attach");
    gate_before_work();
    while (thread_cpu_ms() < cpu_ms)
        require(write(ends[1], "x", 1) == 1, "write");
    gate_after_work();
    return EXIT_SUCCESS;
}
