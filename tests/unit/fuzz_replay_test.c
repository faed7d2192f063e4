// Runs each fuzz target on its seeds and on every input that once broke it.
#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include "fuzz/targets.h"
#include "support/unit.h"

static void replay_file(const char *target, const char *path)
{
    AUTO(close) int fd = open(path, O_RDONLY | O_CLOEXEC);
    off_t size = lseek(fd, 0, SEEK_END);
    assert_true(size >= 0);
    AUTO(free) char *bytes = mem_alloc((size_t)size, 1); // Exact, so that ASan sees a step too far.
    assert_int_equal(pread(fd, bytes, (size_t)size, 0), size);
    fuzz_target_run(target, (struct slice){ bytes, (size_t)size });
}

TEST(every_target_survives_its_seeds_and_findings)
{
    const char *target;
    size_t replayed = 0;
    for (size_t i = 0; (target = fuzz_target_name(i)); i++) {
        AUTO(free) char *pattern = mem_format("tests/{fixtures,fuzz/*}/%s/*", target);
        glob_t found = { 0 };
        glob(pattern, GLOB_BRACE, NULL, &found);
        replayed += found.gl_pathc;
        for (size_t file = 0; file < found.gl_pathc; file++)
            replay_file(target, found.gl_pathv[file]);
        globfree(&found);
    }
    assert_true(replayed > 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_target_survives_its_seeds_and_findings),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
