// Large arrays, and refusing those that the machine cannot hold.
//
// Linux grants almost any allocation and kills the process when the pages are touched, so waiting
// for std::bad_alloc is not enough.
#pragma once

#include <atomic>
#include <memory>

#include "common/basics.h"

namespace hashweave {

// Throw std::bad_alloc unless `n_bytes` more will fit.
void require_memory(size_t n_bytes);

// Memory for `deallocate`. Unless tiny it starts on a cache line, and if large on a huge page.
void* allocate(size_t n_bytes);

// An array of fixed size whose items start uninitialised.
template <class T>
class Buffer {
  public:
    Buffer() = default;
    explicit Buffer(size_t size) : size_(size) {
        if (size > SIZE_MAX / 2 / sizeof(T)) throw std::bad_alloc();
        items_.reset(static_cast<T*>(allocate(size * sizeof(T))));
    }

    T* data() const { return items_.get(); }
    T& operator[](size_t index) const { return items_.get()[index]; }
    size_t size() const { return size_; }
    size_t n_bytes() const { return size_ * sizeof(T); }
    T* release() { return items_.release(); }

  private:
    struct Free {
        void operator()(T* items) const { deallocate(items); }
    };
    std::unique_ptr<T, Free> items_;
    size_t size_ = 0;
};

// Counts the hits of a search whose size is not known beforehand, across its threads.
class HitAllowance {
  public:
    // Make room for `count` more hits, or throw std::bad_alloc.
    void take(size_t count);

  private:
    std::atomic<size_t> taken_{0};
    std::atomic<size_t> limit_{0};
};

}  // namespace hashweave
