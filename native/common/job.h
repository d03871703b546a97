// One call into the core: its threads, and the means of stopping it.
//
// Threads live for one call. A pool would save some tens of microseconds, but would not survive
// fork(), and OpenMP's runtime clashes with the copies that other packages load.
#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <thread>

#include "common/basics.h"

namespace hashweave {

struct Interrupted {};

class Job {
  public:
    // `max_threads` of 0 means every core that the process may use. `should_stop` is asked now and
    // then, and only on the thread that made the job.
    explicit Job(size_t max_threads, std::function<bool()> should_stop = {});

    // How many threads are worth starting for work that would take one `nanoseconds`.
    size_t threads_for(double nanoseconds) const;

    // Call `task(0)` to `task(n_tasks - 1)`, and pass on the first exception that any throws.
    template <class Task>
    void run(size_t n_tasks, size_t n_threads, const Task& task) {
        if (n_threads > 1 && n_tasks > 1) return run_in_threads(n_tasks, n_threads, task);
        for (size_t number = 0; number < n_tasks; ++number) {
            if (number) poll();
            task(number);
        }
    }

    // Throw Interrupted if the job is to stop. Long loops call this every millisecond or so.
    void poll();

  private:
    using Clock = std::chrono::steady_clock;

    void run_in_threads(size_t n_tasks, size_t n_threads, const std::function<void(size_t)>& task);

    size_t max_threads_;
    std::function<bool()> should_stop_;
    std::thread::id owner_ = std::this_thread::get_id();
    Clock::time_point next_question_{};
    std::atomic<bool> stopped_{false};
};

}  // namespace hashweave
