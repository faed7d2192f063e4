// libFuzzer's entry points. FUZZ_TARGET names the target; without it, their names are printed.
#include <stdio.h>
#include <stdlib.h>

#include "fuzz/targets.h"

int LLVMFuzzerInitialize(int *count, char ***arguments);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

static const char *target;

int LLVMFuzzerInitialize(int *count, char ***arguments)
{
    (void)count;
    (void)arguments;
    target = getenv("FUZZ_TARGET");
    for (size_t i = 0; fuzz_target_name(i); i++) {
        if (!target)
            puts(fuzz_target_name(i));
        else if (strcmp(target, fuzz_target_name(i)) == 0)
            return 0;
    }
    if (target)
        fprintf(stderr, "there is no target '%s'; run without FUZZ_TARGET to list them\n", target);
    exit(target ? EXIT_FAILURE : EXIT_SUCCESS);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    fuzz_target_run(target, (struct slice){ (const char *)bytes, length });
    return 0;
}
