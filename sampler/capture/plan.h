// What the engines are to capture. It does not change once they have started.
#pragma once

#include "capture/observer.h"
#include "perf/events.h"

struct capture_plan {
    struct observer *observer;
    pid_t pid;
    bool is_launched; // It is a child that has yet to call exec; otherwise it is running already.
    int64_t interval_ns;
    enum recording_mode mode;
    enum recording_engine clock; // The engine that takes the ticks.
    bool includes_kernel;        // perf may sample there.
    bool syscalls;
    event_list events;
    const string_list *counted_functions;
};
