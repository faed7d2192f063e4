#include "fireside/base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

struct error *error_new(enum error_kind kind, const char *format, ...)
{
    struct error *error = NEW(struct error);
    *error = (struct error){ kind, FORMAT_ARGUMENTS(format) };
    return error;
}

static enum error_kind kind_of_errno(int number)
{
    switch (number) {
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_DENIED;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
        return ERROR_NO_SPACE;
    default:
        return ERROR_SYSTEM;
    }
}

struct error *error_from_errno(const char *format, ...)
{
    int number = errno;
    AUTO(free) char *context = FORMAT_ARGUMENTS(format);
    char reason[128];
    return error_new(kind_of_errno(number), "%s: %s", context,
                     strerror_r(number, reason, sizeof reason));
}

struct error *error_wrap(struct error *error, const char *format, ...)
{
    if (!error)
        return NULL;
    AUTO(free) char *context = FORMAT_ARGUMENTS(format);
    AUTO(free) char *inner = error->message;
    error->message = mem_format("%s: %s", context, inner);
    return error;
}

void error_free(struct error *error)
{
    if (error)
        free(error->message);
    free(error);
}
