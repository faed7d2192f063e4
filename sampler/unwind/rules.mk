# The names of system calls, from the kernel's headers.
build/generated/syscall_names.inc: sampler/unwind/rules.mk | packages-present
	@mkdir -p $(@D)
	@echo '#include <asm/unistd.h>' | $(CC) -dM -E - | \
		sed -n '/__NR_syscalls \|__NR_arch_specific/d; s/^#define __NR_\([a-z0-9_]*\) .*/[__NR_\1] = "\1",/p' >$@

$(VARIANTS:%=build/%/sampler/unwind/syscall_names.o) build/tidy/sampler/unwind/syscall_names.c.ok: \
	build/generated/syscall_names.inc

# A plain char is unsigned on aarch64. With this, the same source means the same on both.
LANGUAGE := $(LANGUAGE) $(if $(filter aarch64-%,$(shell $(CC) -dumpmachine 2>/dev/null)),-fsigned-char)
