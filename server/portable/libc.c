// A static glibc answers these two by loading the machine's own libraries, which may belong to
// another glibc and crash it. The linker's --wrap sends them here.
#include <pwd.h>
#include <stdio.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
struct passwd *__wrap_getpwuid(uid_t uid);
void *__wrap_dlopen(const char *name, int flags);

struct passwd *__wrap_getpwuid(uid_t uid)
{
    FILE *file = fopen("/etc/passwd", "re");
    if (!file)
        return NULL;
    struct passwd *user;
    while ((user = fgetpwent(file)) && user->pw_uid != uid)
        continue;
    fclose(file);
    return user;
}

void *__wrap_dlopen(__attribute__((unused)) const char *name, __attribute__((unused)) int flags)
{
    return NULL;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
