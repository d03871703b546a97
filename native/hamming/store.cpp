#include "hamming/store.h"

#include "hamming/blocks.h"

namespace hashweave {

Store::Store(Layout layout, size_t n_rows, const uint8_t* blocks, const uint8_t* checksums)
    : layout_(layout), n_rows_(n_rows), ends_in_file_(n_rows > 0) {
    const size_t n_slabs = n_rows / kBlockRows / layout.slab_blocks;
    if (n_slabs) runs_.push_back({0, n_slabs * layout.slab_blocks, blocks, nullptr});
    file_ =
        std::make_shared<File>(File{blocks, checksums, std::vector<std::atomic<bool>>(n_blocks())});
}

size_t Store::n_slab_blocks() const {
    return runs_.empty() ? 0 : runs_.back().first_block + runs_.back().n_blocks;
}

uint8_t* Store::add_slab(size_t n_to_come) {
    const size_t size = layout_.block_bytes, width = layout_.slab_blocks;
    if (runs_.empty() || !runs_.back().memory ||
        runs_.back().memory->size() == runs_.back().n_blocks * size) {
        // Growing by a share keeps the runs few; pages cost nothing until they are written.
        const size_t first = n_slab_blocks(), n_slabs = std::max(n_to_come, first / width / 4);
        auto memory = std::make_shared<Buffer<uint8_t>>(n_slabs * width * size);
        runs_.push_back({first, 0, memory->data(), memory});
    }
    Run& run = runs_.back();
    run.n_blocks += width;
    return run.memory->data() + (run.n_blocks - width) * size;
}

// Give this store loose blocks of its own, which no search can be reading.
void Store::copy_loose_blocks(const Store& from) {
    const size_t size = layout_.block_bytes, first = n_slab_blocks();
    loose_ = std::make_shared<Buffer<uint8_t>>(layout_.slab_blocks * size);
    for (size_t block = first; block < n_rows_ / kBlockRows; ++block) {
        std::memcpy(loose_->data() + (block - first) * size, from.piece(block), size);
    }
}

// `source(first, count)` gives those of the new codes as words.
template <class Source>
Store Store::extended(size_t count, Job& job, const Source& source) const {
    if (count > kMaxRows - n_rows_) throw Refused{"An index holds at most 4,294,967,295 rows."};
    Store next = *this;
    if (!count) return next;
    const size_t size = layout_.block_bytes, slab_rows = layout_.slab_blocks * kBlockRows;
    // Older stores read only the loose blocks that they know, so more can be put after those. But
    // once a slab is made of them, their memory is used again.
    const bool makes_slab = n_rows_ % slab_rows + count >= slab_rows;
    if (makes_slab || (!loose_ && n_rows_ % slab_rows + count >= kBlockRows))
        next.copy_loose_blocks(*this);
    next.ends_in_file_ = false;
    next.last_ = nullptr;

    for (size_t done = 0; done < count;) {
        const size_t first = next.n_rows_ % kBlockRows;
        const size_t some = std::min(count - done, kBlockRows - first);
        if (first + some < kBlockRows) next.last_ = std::make_shared<Buffer<uint8_t>>(size);
        uint8_t* const target =
            next.last_ ? next.last_->data()
                       : next.loose_->data() + next.n_rows_ % slab_rows / kBlockRows * size;
        if (first) {
            std::memcpy(target, piece(n_rows_ / kBlockRows), size);
        } else {
            std::memset(target, 0, size);
        }
        write_rows(layout_, source(done, some), first, some, target);
        done += some;
        next.n_rows_ += some;
        if (next.n_rows_ % slab_rows == 0) {
            make_slab(layout_, next.loose_->data(), next.add_slab(1 + (count - done) / slab_rows));
            job.poll();
        }
    }
    return next;
}

Store Store::with_codes(const uint8_t* codes, size_t count, Job& job) const {
    const Buffer<uint64_t> words(std::min(count, kBlockRows) * layout_.code_words);
    return extended(count, job, [&](size_t first, size_t some) {
        to_words(layout_, codes + first * layout_.code_bytes, some, words.data());
        return words.data();
    });
}

Store Store::with_words(const uint64_t* codes, size_t count, Job& job) const {
    return extended(count, job,
                    [&](size_t first, size_t) { return codes + first * layout_.code_words; });
}

const Store::Run& Store::run_of(size_t block) const {
    return *std::partition_point(runs_.begin(), runs_.end(), [&](const Run& run) {
        return run.first_block + run.n_blocks <= block;
    });
}

bool Store::is_in_file(size_t block) const {
    return ends_in_file_ || (!runs_.empty() && !runs_[0].memory && block < runs_[0].n_blocks);
}

void Store::verify(size_t first, size_t count) const {
    if (!is_in_file(first)) return;
    for (size_t number = first; number < first + count; ++number) {
        if (file_->passed[number].load(std::memory_order_relaxed)) continue;
        if (checksum(layout_, unchecked_piece(number), number) !=
            load_word(file_->checksums + 8 * number)) {
            throw DamagedBlock{number};
        }
        file_->passed[number].store(true, std::memory_order_relaxed);
    }
}

const uint8_t* Store::unchecked_piece(size_t number) const {
    const size_t size = layout_.block_bytes;
    if (ends_in_file_) return file_->blocks + number * size;
    if (number == n_rows_ / kBlockRows) return last_->data();
    if (number >= n_slab_blocks()) return loose_->data() + (number - n_slab_blocks()) * size;
    const Run& run = run_of(number);
    return run.start + (number - run.first_block) * size;
}

const uint8_t* Store::piece(size_t number) const {
    verify(number, 1);
    return unchecked_piece(number);
}

Span Store::span(size_t first, size_t limit) const {
    if (first >= n_slab_blocks()) {
        const size_t count = std::clamp<size_t>(n_rows_ / kBlockRows - first, 1, limit);
        verify(first, count);
        return {unchecked_piece(first), count, kPlaneBytes, layout_.block_bytes};
    }
    const size_t width = layout_.slab_blocks, skipped = first % width;
    verify(first - skipped, width);
    return {unchecked_piece(first - skipped) + skipped * kPlaneBytes,
            std::min(limit, width - skipped), width * kPlaneBytes, kPlaneBytes};
}

Buffer<uint64_t> Store::read(const uint64_t* plane, size_t count, Job& job) const {
    Buffer<uint64_t> codes(count * layout_.code_words);
    uint64_t* next = codes.data();
    for (size_t number = 0; number < n_blocks(); ++number) {
        uint64_t wanted[kPlaneWords], any = 0;
        for (size_t word = 0; word < kPlaneWords; ++word) {
            const size_t at = number * kPlaneWords + word;
            wanted[word] = plane ? plane[at] : low_bits(n_rows_ - std::min(n_rows_, 64 * at));
            any |= wanted[word];
        }
        if (any) next += read_rows(layout_, block(number), wanted, next) * layout_.code_words;
        if (number % 64 == 63) job.poll();
    }
    return codes;
}

}  // namespace hashweave
