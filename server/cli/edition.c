#include "cli/edition.h"

const char edition_example[] = "  fireside record -- ./my-program input.txt\n"
                               "  fireside open fireside.json\n";
const char edition_suffix[] = "";

struct error *edition_check_command(__attribute__((unused)) const struct command *command)
{
    return NULL;
}

struct error *edition_check_flags(__attribute__((unused)) const struct arguments *arguments)
{
    return NULL;
}
