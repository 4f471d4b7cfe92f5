#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace fabscope {

/// The untyped part of a FlowTable: an open-addressed index of 8-byte slots, over a slab of equal records
/// that never move.
class FlowIndex {
 public:
  static constexpr std::size_t kCacheLine = 64;

  /// `prefetched` is how much of a record's start most packets read.
  FlowIndex(std::size_t record_size, std::size_t prefetched)
      : record_size_(record_size), prefetched_(prefetched) {}

  std::size_t size() const { return size_; }

  // For the analyzer, which knows a batch of packets before it tracks the first.
  void prefetch_slot(std::uint64_t hash) const { __builtin_prefetch(&slots_[hash & mask_]); }
  void prefetch_record(std::uint64_t hash) const {
    const auto* record = static_cast<const char*>(probe(hash, [](const void*) { return true; }));
    if (record == nullptr) return;
    for (std::size_t offset = 0; offset < prefetched_; offset += kCacheLine)
      __builtin_prefetch(record + offset);
    asm volatile("");  // or GCC drops the loop, as having no effect
  }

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
    auto* chunk = reinterpret_cast<char*>(chunks_[(number - 1) / kChunkRecords].get());
    return chunk + (number - 1) % kChunkRecords * record_size_;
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
  struct alignas(kCacheLine) Line {
    std::array<char, kCacheLine> bytes;
  };

  void place(Slot slot);

  std::vector<Slot> slots_{8};  // a power of two, at most half full
  std::size_t mask_ = 7;
  std::vector<std::unique_ptr<Line[]>> chunks_;
  std::size_t record_size_;
  std::size_t prefetched_;
  std::size_t size_ = 0;
  std::vector<std::uint64_t> serials_;  // by record; 0 unless it is linked
  std::uint64_t last_serial_ = 0;
  std::vector<Number> free_;
};

}  // namespace fabscope
