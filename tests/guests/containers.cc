// containers MILLISECONDS [JOBS]: spends its time in templates, virtual calls, libstdc++ and
// malloc. It reads its CPU time after that many jobs.
#include <map>
#include <memory>
#include <string>

#include "../workloads/stacks/burn.h"

struct Job {
    virtual ~Job() = default;
    virtual size_t run() = 0;
};

struct Count : Job {
    DISTINCT size_t run() override
    {
        std::map<std::string, int> counts;
        for (int i = 0; i < 200; i++)
            counts["a key too long for the string itself " + std::to_string(i % 50)]++;
        return counts.size();
    }
};

DISTINCT static size_t dispatch(Job &job)
{
    return job.run() + 1;
}

int main(int argc, char **argv)
{
    auto job = std::make_unique<Count>();
    long jobs = number_argument(argc, argv, 2, 50);
    for (double until = CPU_MS() + (double)number_argument(argc, argv, 1, 100); CPU_MS() < until;)
        for (long i = 0; i < jobs; i++)
            dispatch(*job);
    return 0;
}
