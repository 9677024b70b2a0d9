// A QEMU plugin. Before each line that the guest writes to stderr, it writes how many instructions
// have run so far. The count is exact for one thread. Debian has no header for QEMU's plugin
// interface, so the few functions in use are declared here.

#include <inttypes.h>
#include <stddef.h>
#include <stdio.h>

#ifndef PLUGIN_VERSION
#error "define PLUGIN_VERSION as a version of the plugin interface that your QEMU accepts"
#endif

enum { AARCH64_WRITE = 64, STDERR = 2 };

typedef void on_syscall(uint64_t, unsigned, int64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                        uint64_t, uint64_t, uint64_t, uint64_t);
void qemu_plugin_register_vcpu_syscall_cb(uint64_t id, on_syscall *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, void *block));
void qemu_plugin_register_vcpu_tb_exec_cb(void *block, void (*)(unsigned, void *), int, void *);
size_t qemu_plugin_tb_n_insns(const void *block);

const int qemu_plugin_version = PLUGIN_VERSION;
static uint64_t count;

static void ran(unsigned cpu, void *instructions) { count += (uintptr_t)instructions; }

static void translated(uint64_t id, void *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, ran, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void called(uint64_t id, unsigned cpu, int64_t number, uint64_t file, uint64_t b, uint64_t c,
                   uint64_t d, uint64_t e, uint64_t f, uint64_t g, uint64_t h) {
    if (number == AARCH64_WRITE && file == STDERR) fprintf(stderr, "%" PRIu64 " ", count);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, translated);
    qemu_plugin_register_vcpu_syscall_cb(id, called);
    return 0;
}
