// The blocks of an index.
//
// A Store never changes: adding rows makes a new one that shares the full blocks and copies the
// last. So a search needs no lock, and sees the rows that were there when it began.
#pragma once

#include <vector>

#include "common/job.h"
#include "common/memory.h"
#include "hamming/bits.h"

namespace hashweave {

struct DamagedBlock {
    size_t number;
};

// A request that cannot be met, with a sentence for the user.
struct Refused {
    const char* reason;
};

class Store {
  public:
    explicit Store(Layout layout) : layout_(layout) {}

    // A store over the blocks of a saved index and their checksums, which must outlive it and
    // every store made from it.
    Store(Layout layout, size_t n_rows, const uint8_t* blocks, const uint8_t* checksums);

    // This store with `count` more rows, from packed bytes or from words. Only the newest store of
    // a line may be extended, and by one thread at a time.
    Store with_codes(const uint8_t* codes, size_t count, Job& job) const;
    Store with_words(const uint64_t* codes, size_t count, Job& job) const;

    // At least one block and at most `limit`, from block `first` on. Throws DamagedBlock.
    Span span(size_t first, size_t limit) const;
    Span block(size_t number) const { return span(number, 1); }

    // The blocks as a file holds them are cut into pieces of a block's size, each with a checksum.
    // Throws DamagedBlock.
    const uint8_t* piece(size_t number) const;

    // The same without the check, which is good enough for prefetching.
    const uint8_t* unchecked_piece(size_t number) const;

    // The codes, as words, of the `count` rows whose bit is set in `plane`, or of all if it is
    // null.
    Buffer<uint64_t> read(const uint64_t* plane, size_t count, Job& job) const;

    const Layout& layout() const { return layout_; }
    size_t n_rows() const { return n_rows_; }
    size_t n_blocks() const { return divide_up(n_rows_, kBlockRows); }
    size_t n_bytes() const { return n_blocks() * layout_.block_bytes; }

  private:
    using Memory = std::shared_ptr<Buffer<uint8_t>>;

    // Slabs that are never moved. The last run may have room for more.
    struct Run {
        size_t first_block;
        size_t n_blocks;
        const uint8_t* start;
        Memory memory;  // null for the slabs of a file
    };
    struct File {
        const uint8_t* blocks;
        const uint8_t* checksums;
        std::vector<std::atomic<bool>> passed;
    };

    template <class Source>
    Store extended(size_t count, Job& job, const Source& source) const;
    uint8_t* add_slab(size_t n_to_come);
    void copy_loose_blocks(const Store& from);
    size_t n_slab_blocks() const;
    const Run& run_of(size_t block) const;
    bool is_in_file(size_t block) const;
    void verify(size_t first, size_t count) const;

    Layout layout_;
    size_t n_rows_ = 0;
    std::vector<Run> runs_;
    Memory loose_;  // the full blocks after the last slab, with room for a slab's worth
    Memory last_;   // the block that is not full
    std::shared_ptr<File> file_;
    bool ends_in_file_ = false;  // until rows are added, the file stands in for loose_ and last_
};

}  // namespace hashweave
