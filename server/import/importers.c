#include "import/importer.h"

extern const struct importer fireside_importer;
extern const struct importer sample_importer;
extern const struct importer spindump_importer;
extern const struct importer callgrind_importer;
extern const struct importer gprof_importer;
extern const struct importer pprof_importer;
extern const struct importer speedscope_importer;
extern const struct importer cpuprofile_importer;
extern const struct importer firefox_importer;
extern const struct importer trace_event_importer;
extern const struct importer instruments_importer;
extern const struct importer perf_importer;
extern const struct importer bpftrace_importer;
extern const struct importer dtrace_importer;
extern const struct importer folded_importer;

const struct importer *const importers[] = {
#if __has_include("import/fireside.c")
    &fireside_importer,
#endif
#if __has_include("import/sample.c")
    &sample_importer,
#endif
#if __has_include("import/spindump.c")
    &spindump_importer,
#endif
#if __has_include("import/callgrind.c")
    &callgrind_importer,
#endif
#if __has_include("import/gprof.c")
    &gprof_importer,
#endif
#if __has_include("import/pprof.c")
    &pprof_importer,
#endif
#if __has_include("import/speedscope.c")
    &speedscope_importer,
#endif
#if __has_include("import/cpuprofile.c")
    &cpuprofile_importer,
#endif
#if __has_include("import/firefox.c")
    &firefox_importer,
#endif
#if __has_include("import/trace_event.c")
    &trace_event_importer,
#endif
#if __has_include("import/instruments.c")
    &instruments_importer,
#endif
#if __has_include("import/perf.c")
    &perf_importer,
#endif
#if __has_include("import/bpftrace.c")
    &bpftrace_importer,
#endif
#if __has_include("import/dtrace.c")
    &dtrace_importer,
#endif
#if __has_include("import/folded.c")
    &folded_importer,
#endif
    NULL,
};
