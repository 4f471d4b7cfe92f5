#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <vector>

#include "dissectors/core/base/prefetch.h"

namespace fabscope {

struct Datagram;

/// The untyped part of a FlowTable: an open-addressed index of 8-byte slots, over a slab of equal records
/// that never move.
class FlowIndex {
 public:
  using Prefetch = void (*)(const void* record, const Datagram& next);

  /// `prefetch_owned` may be null.
  FlowIndex(std::size_t record_size, Prefetch prefetch_owned)
      : record_size_(record_size), prefetch_owned_(prefetch_owned) {}

  std::size_t size() const { return size_; }

  // For the analyzer, which knows a batch of packets before it tracks the first. Each step reads what the one
  // before has fetched.
  void prefetch_slot(std::uint64_t hash) const { __builtin_prefetch(&slots_[hash & mask_]); }
  /// Gives the record that is probably the packet's, or null.
  const void* prefetch_record(std::uint64_t hash) const {
    const auto* record = static_cast<const char*>(probe(hash, [](const void*) { return true; }));
    if (record != nullptr) prefetch_bytes(record, record_size_);
    return record;
  }
  /// Fetches what the record points to, unless some record has been erased since erasures() was `as_of`.
  void prefetch_owned(const void* record, const Datagram& next, std::uint64_t as_of) const {
    if (prefetch_owned_ != nullptr && erasures() == as_of) prefetch_owned_(record, next);
  }
  std::uint64_t erasures() const { return last_serial_ - size_; }

 protected:
  using Number = std::uint32_t;  ///< of a record, from 1

  /// The first record of this hash that `matches` accepts, or null.
  template <typename Matches>
  void* probe(std::uint64_t hash, Matches matches) const {
    for (std::size_t index = hash & mask_; slots_[index].record != 0; index = (index + 1) & mask_) {
      if (slots_[index].hash != static_cast<std::uint32_t>(hash)) continue;
      if (void* record = address(slots_[index].record); matches(record)) return record;
    }
    return nullptr;
  }

  void* address(Number number) const {
    return chunks_[(number - 1) / kChunkRecords] + (number - 1) % kChunkRecords * record_size_;
  }

  /// Memory for a record, which link() then makes known.
  Number allocate();
  void link(std::uint64_t hash, Number number);
  Number unlink(std::uint64_t hash, const void* record);
  void release(Number number) { free_.push_back(number); }
  /// The linked records, oldest first.
  std::vector<Number> numbers_in_order() const;

 private:
  static constexpr std::size_t kChunkRecords = 64;

  struct Slot {
    std::uint32_t hash = 0;
    Number record = 0;
  };
  struct Free {
    std::size_t alignment;

    void operator()(char* block) const { ::operator delete(block, std::align_val_t(alignment)); }
  };

  void place(Slot slot);
  void add_block();

  std::vector<Slot> slots_{8};  // a power of two, at most half full
  std::size_t mask_ = 7;
  std::vector<char*> chunks_;
  std::vector<std::unique_ptr<char, Free>> blocks_;  // each holds one chunk or more
  std::size_t record_size_;
  Prefetch prefetch_owned_;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> serials_;  // by record; 0 unless it is linked
  std::uint64_t last_serial_ = 0;
  std::vector<Number> free_;
};

}  // namespace fabscope
