#include "common/job.h"

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <vector>

namespace hashweave {
namespace {

// Asking means taking Python's lock, which a busy interpreter keeps for 5 ms at a time.
constexpr std::chrono::milliseconds kTimeBetweenQuestions{100};
constexpr double kLeastWorkForThread = 150e3;

size_t usable_cores() {
    const size_t cores = allowed_cores();
    // joblib, Dask and batch schedulers set this to keep their workers from crowding each other.
    static const long limit = [] {
        const char* text = std::getenv("OMP_NUM_THREADS");
        return text ? std::strtol(text, nullptr, 10) : 0;
    }();
    return std::max<size_t>(1, limit > 0 ? std::min<size_t>(cores, limit) : cores);
}

}  // namespace

Job::Job(size_t max_threads, std::function<bool()> should_stop)
    : max_threads_(max_threads), should_stop_(std::move(should_stop)) {}

size_t Job::threads_for(double nanoseconds) const {
    const double worthwhile = nanoseconds / kLeastWorkForThread;
    if (worthwhile < 2) return 1;
    return size_t(std::min<double>(worthwhile, max_threads_ ? max_threads_ : usable_cores()));
}

void Job::poll() {
    if (should_stop_ && std::this_thread::get_id() == owner_ && !stopped_) {
        const auto now = Clock::now();
        if (now >= next_question_) {
            if (next_question_ != Clock::time_point{} && should_stop_()) stopped_ = true;
            next_question_ = now + kTimeBetweenQuestions;
        }
    }
    if (stopped_) throw Interrupted{};
}

void Job::run_in_threads(size_t n_tasks, size_t n_threads,
                         const std::function<void(size_t)>& task) {
    std::atomic<size_t> next_task{0};
    std::mutex mutex;
    std::condition_variable one_finished;
    std::exception_ptr failure;
    size_t n_finished = 0;

    const auto keeping_failure = [&](const auto& action) {
        try {
            action();
        } catch (...) {
            const std::lock_guard lock(mutex);
            if (!failure) failure = std::current_exception();
            stopped_ = true;
        }
    };
    const auto take_tasks = [&] {
        for (size_t number; (number = next_task++) < n_tasks;) {
            poll();
            task(number);
        }
    };

    std::vector<std::thread> helpers;
    try {
        while (helpers.size() + 1 < std::min(n_threads, n_tasks)) {
            helpers.emplace_back([&] {
                keeping_failure(take_tasks);
                const std::lock_guard lock(mutex);
                ++n_finished;
                one_finished.notify_one();
            });
        }
    } catch (const std::exception&) {
        // The system has no more threads to give, so those that did start share the tasks.
    }
    keeping_failure(take_tasks);

    std::unique_lock lock(mutex);
    const auto all_finished = [&] { return n_finished == helpers.size(); };
    while (!one_finished.wait_for(lock, kTimeBetweenQuestions, all_finished)) {
        lock.unlock();
        keeping_failure([&] { poll(); });
        lock.lock();
    }
    lock.unlock();
    for (std::thread& helper : helpers) helper.join();
    if (failure) std::rethrow_exception(failure);
}

}  // namespace hashweave
