// A QEMU plugin. Before each line that the guest writes to stderr, it writes how many instructions
// have run so far. It does so for its output too, and at the end. The count is exact for one thread. If $SAMPLES names
// a file, stretches of the instructions go there as they run, in hex, each after its count.
// Debian has no header for QEMU's plugin interface, so the few functions in use are declared here.

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#ifndef PLUGIN_VERSION
#error "define PLUGIN_VERSION as a version of the plugin interface that your QEMU accepts"
#endif

enum { AARCH64_WRITE = 64, STDOUT = 1, STDERR = 2 };
// A stretch is many times as long as a core looks ahead. The period is a prime, so that it falls
// in step with no loop.
enum { STRETCH = 2000, PERIOD = 9999991 };

typedef void on_syscall(uint64_t, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, on_syscall *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);
size_t qemu_plugin_tb_n_insns(const void *block);
void *qemu_plugin_tb_get_insn(const void *block, size_t index);
void *qemu_plugin_insn_haddr(const void *instruction);

struct block {
    const uint8_t (*code)[4];
    size_t length;
};

const int qemu_plugin_version = PLUGIN_VERSION;
static uint64_t count, next_stretch = UINT64_MAX;
static FILE *samples;

static void ran(unsigned cpu, void *data) {
    const struct block *block = data;
    count += block->length;
    if (count < next_stretch) return;
    for (size_t at = 0; at < block->length; at++) {
        const uint8_t *bytes = block->code[at];
        fprintf(samples, "%" PRIu64 " %#x %#x %#x %#x\n", count, bytes[0], bytes[1], bytes[2], bytes[3]);
    }
    if (count >= next_stretch + STRETCH) next_stretch += PERIOD;
}

static void translated(uint64_t id, void *theirs) {
    struct block *block = malloc(sizeof *block);
    block->code = qemu_plugin_insn_haddr(qemu_plugin_tb_get_insn(theirs, 0));
    block->length = qemu_plugin_tb_n_insns(theirs);
    qemu_plugin_register_vcpu_tb_exec_cb(theirs, ran, 0, block);
}

static void called(uint64_t id, unsigned cpu, int64_t number, uint64_t file, uint64_t b, uint64_t c,
                   uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    if (number == AARCH64_WRITE && file == STDERR) fprintf(stderr, "%" PRIu64 " ", count);
    if (number == AARCH64_WRITE && file == STDOUT) fprintf(stderr, "%" PRIu64 " at a line of output\n", count);
}

static void ended(uint64_t id, void *data) {
    if (samples) fflush(samples);
    fprintf(stderr, "%" PRIu64 " in all\n", count);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    const char *path = getenv("SAMPLES");
    if (path && (samples = fopen(path, "w"))) next_stretch = 0;
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, called);
    qemu_plugin_register_atexit_cb(id, ended, NULL);
    return 0;
}
