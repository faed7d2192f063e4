#include "symbols/advice.h"

#include <glob.h>

#include "binary/build_id.h"
#include "fireside/base/escape.h"
#include "fireside/symbolize.h"
#include "process/procfs.h"

enum { MAX_MODULES = 6 };

/** The cost that ends in frames, and the area that they take in a flame graph. */
struct cost {
    double self, area;
};

struct unnamed_module {
    module_id module;
    struct cost cost;
};

struct census {
    const struct profile *profile;
    struct cost all, unnamed;
    VEC(struct unnamed_module) modules; // By id at first, and then those worth a line, worst first.
};

static void count_frame(struct census *census, frame_id frame, struct cost cost)
{
    const struct function_table *functions = &census->profile->functions;
    function_id function = census->profile->frames.function[frame];
    module_id module = functions->module[function];
    unsigned flags = functions->flags[function];
    cost.area = flags & FUNCTION_INTERPRETER ? 0 : cost.area;
    census->all.self += cost.self;
    census->all.area += cost.area;
    if (!(flags & FUNCTION_UNKNOWN) ||
        flags & (FUNCTION_KERNEL | FUNCTION_JIT | FUNCTION_INTERPRETER) || !module ||
        profile_text(census->profile, census->profile->modules.path[module])[0] == '[')
        return;
    vec_resize(&census->modules, census->profile->modules.count);
    struct unnamed_module *row = &census->modules.at[module];
    *row = (struct unnamed_module){ module,
                                    { row->cost.self + cost.self, row->cost.area + cost.area } };
    census->unnamed.self += cost.self;
    census->unnamed.area += cost.area;
}

static int compare_costs(const void *first, const void *second)
{
    const struct unnamed_module *a = first, *b = second;
    return COMPARE(b->cost.self, a->cost.self) ?: COMPARE(b->cost.area, a->cost.area) ?: COMPARE(a->module, b->module);
}

/** A stack nearly always has one frame of libc's with no name, which is no reason to speak up. */
static void keep_worst(struct census *census)
{
    bool is_much = census->unnamed.self > 0.1 * census->all.self ||
                   census->unnamed.area > 0.4 * census->all.area;
    size_t kept = 0;
    vec_sort(&census->modules, compare_costs);
    vec_each (row, &census->modules)
        if (is_much && kept < MAX_MODULES &&
            (row->cost.self > 0.02 * census->all.self ||
             row->cost.area > 0.25 * census->unnamed.area))
            census->modules.at[kept++] = *row;
    census->modules.count = kept;
}

/** Debian keeps these two in its main archive, and all the rest in its debug archive. */
static void write_debug_package(struct sink *line, struct slice package)
{
    struct slice rest = package;
    slice_take_prefix(&rest, "lib");
    struct slice python = slice_take_until(&rest, '-');
    if (slice_is(package, "libc6") || slice_starts_with(python, "python3."))
        sink_printf(line, "install %.*s-dbg",
                    SLICE_ARGS(slice_is(package, "libc6") ? package : python));
    else
        sink_printf(line, "install %.*s-dbgsym from Debian's debug archive", SLICE_ARGS(package));
}

static bool has_file_offsets(const struct profile *profile, module_id module)
{
    for (function_id function = 1; function < profile->functions.count; function++)
        if (profile->functions.module[function] == module)
            return profile->functions.flags[function] & FUNCTION_FILE_OFFSETS;
    return false;
}

static char *advise(const struct profile *profile, module_id module, const char *file)
{
    const char *path = profile_text(profile, profile->modules.path[module]),
               *id = profile_text(profile, profile->modules.build_id[module]);
    const char *package =
        json_string_value(json_object_get(json_object_get(profile->header, "packages"), path));
    struct sink line = { 0 };
    if (!*id && file && has_file_offsets(profile, module)) {
        sink_printf(&line, "%s has no names; get the file that ran, and run: fireside symbolize ",
                    path_basename(path));
        escape_shell(&line, file);
        sink_text(&line, " --symbols THAT-FILE");
        return sink_take_string(&line);
    }
    if (!*id) {
        sink_printf(&line,
                    "%s has no names, and no build id to find them by; record it again, unstripped",
                    path_basename(path));
        return sink_take_string(&line);
    }
    sink_printf(&line, "%s (build id %s) has no names; ", path_basename(path), id);
    if (package)
        write_debug_package(&line, slice_of(package));
    else
        sink_text(&line, "find its debug file");
    if (file) {
        sink_text(&line, " and run: fireside symbolize ");
        escape_shell(&line, file);
        sink_text(&line, package ? "" : " --symbols DEBUG-FILE");
    } else if (package && strlen(id) > 2) {
        sink_printf(&line,
                    " and run: fireside push --symbols /usr/lib/debug/.build-id/%.2s/%s.debug", id,
                    id + 2);
    } else {
        sink_text(&line, " and run: fireside push --symbols DEBUG-FILE");
    }
    return sink_take_string(&line);
}

void profile_naming_advice(const struct profile *profile, const char *file, string_list *lines)
{
    bool has_unnamed = false;
    for (function_id function = 1; function < profile->functions.count; function++)
        has_unnamed |= profile->functions.flags[function] & FUNCTION_UNKNOWN &&
                       profile->functions.module[function];
    if (!has_unnamed)
        return;
    struct census census = { .profile = profile };
    AUTO(free) struct cost *costs = NEW_ARRAY(struct cost, profile->stacks.count);
    for (uint32_t i = 0; i < profile->samples.count; i++)
        costs[profile->samples.stack[i]].self +=
            (double)profile->samples.weight[profile->default_metric][i];
    for (stack_id stack = profile->stacks.count - 1; stack > 0; stack--) {
        costs[profile->stacks.parent[stack]].area += costs[stack].area += costs[stack].self;
        count_frame(&census, profile->stacks.frame[stack], costs[stack]);
    }
    keep_worst(&census);
    vec_each (row, &census.modules)
        vec_push(lines, advise(profile, row->module, file));
    vec_deinit(&census.modules);
}

/** Whether the file at that path here is the one that was recorded, and not a container's. */
static bool is_installed_here(const char *path, const char *build_id)
{
    AUTO(close) int fd = slice_starts_with(slice_of(path), "/usr/") ? open_regular_file(path) : -1;
    AUTO(elf_image_close) struct elf_image *image = elf_image_open(fd);
    AUTO(free) char *own = image ? elf_image_build_id(image) : NULL;
    return own && build_ids_match(own, build_id);
}

/** dpkg lists each package's files in NAME[:ARCHITECTURE].list, many of them without "/usr". */
static void note_packages(const struct census *census, struct profile *profile)
{
    AUTO(string_list_deinit) string_list wanted = { 0 };
    vec_each (row, &census->modules) {
        const char *path = profile_text(profile, profile->modules.path[row->module]);
        if (is_installed_here(path, profile_text(profile, profile->modules.build_id[row->module])))
            vec_push(&wanted, mem_format("\n%s\n", path));
    }
    glob_t lists = { 0 };
    AUTO(json_decref) json_t *packages = json_object();
    if (wanted.count)
        glob("/var/lib/dpkg/info/*.list", GLOB_NOSORT, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc && json_object_size(packages) < wanted.count; i++) {
        AUTO(free) char *files = procfs_read(NULL, "%s", lists.gl_pathv[i]);
        struct slice name = slice_of(path_basename(lists.gl_pathv[i]));
        slice_take_suffix(&name, ".list");
        name = slice_take_until(&name, ':');
        vec_each (line, &wanted) {
            AUTO(free) char *unmerged = mem_format("\n%s", *line + strlen("\n/usr"));
            AUTO(free) char *path = mem_strndup(*line + 1, strlen(*line) - 2);
            if (files && (strstr(files, *line) || strstr(files, unmerged)))
                json_object_set_new(packages, path, json_text(name));
        }
    }
    globfree(&lists);
    if (json_object_size(packages))
        json_object_set(profile->header, "packages", packages);
}

void locations_naming_advice(const struct locations *locations, const char *file,
                             string_list *lines)
{
    struct profile *profile = locations->builder->profile;
    struct census census = { .profile = profile };
    vec_each (location, &locations->all)
        if (code_address_binary(location->address) != BINARY_KERNEL)
            count_frame(&census, locations->frames.at[location->first_frame],
                        (struct cost){ (double)location->self_hits, (double)location->total_hits });
    census.all.self = (double)locations->stack_count; // With the samples in generated code.
    keep_worst(&census);
    note_packages(&census, profile);
    vec_each (row, &census.modules)
        vec_push(lines, advise(profile, row->module, file));
    vec_deinit(&census.modules);
}
