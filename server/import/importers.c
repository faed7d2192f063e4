#include "import/importer.h"

extern const struct importer perf_data_importer, gperftools_cpu_importer, xctrace_importer,
    svg_importer, pstats_importer, fireside_importer, sample_importer, spindump_importer,
    callgrind_importer, gprof_importer, pprof_importer, speedscope_importer, cpuprofile_importer,
    firefox_importer, trace_event_importer, instruments_importer, perf_importer, bpftrace_importer,
    dtrace_importer, folded_importer, massif_importer, heaptrack_importer, dhat_importer,
    jemalloc_importer, gperftools_importer;

// Those with a signature come first, since the search ends at a claim that is certain.
const struct importer *const importers[] = {
    &perf_data_importer,   &gperftools_cpu_importer,
    &xctrace_importer,     &svg_importer,
    &pstats_importer,      &fireside_importer,
    &sample_importer,      &spindump_importer,
    &callgrind_importer,   &gprof_importer,
    &massif_importer,      &heaptrack_importer,
    &dhat_importer,        &gperftools_importer,
    &jemalloc_importer,    &pprof_importer,
    &speedscope_importer,  &cpuprofile_importer,
    &firefox_importer,     &trace_event_importer,
    &instruments_importer, &perf_importer,
    &bpftrace_importer,    &dtrace_importer,
    &folded_importer,      NULL,
};
