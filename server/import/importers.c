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
    &fireside_importer, &sample_importer,      &spindump_importer,    &callgrind_importer,
    &gprof_importer,    &pprof_importer,       &speedscope_importer,  &cpuprofile_importer,
    &firefox_importer,  &trace_event_importer, &instruments_importer, &perf_importer,
    &bpftrace_importer, &dtrace_importer,      &folded_importer,      NULL,
};
