#include "dissectors/core/track/flow_index.h"

#include <algorithm>
#include <utility>

#include <sys/mman.h>

namespace fabscope {

/// A large table grows by huge pages. In small ones, every packet of a busy node would miss the TLB too.
void FlowIndex::add_block() {
  constexpr std::size_t kHugePage = 2 << 20;
  const std::size_t chunk = kChunkRecords * record_size_;
  const bool huge = chunks_.size() * chunk >= kHugePage / 4 && chunk <= kHugePage;
  const std::size_t size = huge ? kHugePage : chunk;
  const Free free{huge ? kHugePage : kCacheLine};
  char* block =
      blocks_.emplace_back(static_cast<char*>(::operator new(size, std::align_val_t(free.alignment))), free)
          .get();
  if (huge) madvise(block, size, MADV_HUGEPAGE);
  for (std::size_t offset = 0; offset + chunk <= size; offset += chunk) chunks_.push_back(block + offset);
}

FlowIndex::Number FlowIndex::allocate() {
  if (!free_.empty()) {
    const Number number = free_.back();
    free_.pop_back();
    return number;
  }
  if (serials_.size() == chunks_.size() * kChunkRecords) add_block();
  serials_.push_back(0);
  return static_cast<Number>(serials_.size());
}

void FlowIndex::place(Slot slot) {
  std::size_t index = slot.hash & mask_;
  while (slots_[index].record != 0) index = (index + 1) & mask_;
  slots_[index] = slot;
}

void FlowIndex::link(std::uint64_t hash, Number number) {
  if (2 * ++size_ > slots_.size()) {
    const std::vector<Slot> old = std::exchange(slots_, std::vector<Slot>(2 * slots_.size()));
    mask_ = slots_.size() - 1;
    for (const Slot& slot : old) {
      if (slot.record != 0) place(slot);
    }
  }
  place({static_cast<std::uint32_t>(hash), number});
  serials_[number - 1] = ++last_serial_;
}

FlowIndex::Number FlowIndex::unlink(std::uint64_t hash, const void* record) {
  std::size_t hole = hash & mask_;
  while (address(slots_[hole].record) != record) hole = (hole + 1) & mask_;
  const Number number = slots_[hole].record;
  // Later slots of the run move up, so that no probe stops early and no tombstone is needed.
  for (std::size_t next = (hole + 1) & mask_; slots_[next].record != 0; next = (next + 1) & mask_) {
    if (((next - slots_[next].hash) & mask_) < ((next - hole) & mask_)) continue;
    slots_[std::exchange(hole, next)] = Slot(slots_[next]);
  }
  slots_[hole] = {};
  serials_[number - 1] = 0;
  --size_;
  return number;
}

std::vector<FlowIndex::Number> FlowIndex::numbers_in_order() const {
  std::vector<Number> numbers;
  numbers.reserve(size_);
  for (std::size_t index = 0; index < serials_.size(); ++index) {
    if (serials_[index] != 0) numbers.push_back(static_cast<Number>(index + 1));
  }
  const auto serial = [this](Number number) { return serials_[number - 1]; };
  // Reused records make long runs, on which a merge sort is fast and std::sort at its worst.
  if (!std::ranges::is_sorted(numbers, {}, serial)) std::ranges::stable_sort(numbers, {}, serial);
  return numbers;
}

}  // namespace fabscope
