#include "dissectors/core/track/timers.h"

#include <algorithm>
#include <tuple>

namespace fabscope {

void Timer::move_to(Time due) {
  if (timers_.firing_ == this && due <= timers_.firing_time_) return;
  if (due_ == Time::max()) {
    slot_ = timers_.heap_.size();
    timers_.heap_.emplace_back();
  }
  due_ = due;
  timers_.heap_[slot_] = {due, ++timers_.serial_, this};
  timers_.settle(slot_);
}

void Timer::cancel() {
  if (due_ != Time::max()) timers_.remove(*this);
}

void Timers::fire_next() {
  Timer& timer = *heap_.front().timer;
  firing_time_ = timer.due_;
  remove(timer);
  firing_ = &timer;
  timer.on_due_(firing_time_);
  firing_ = nullptr;
}

void Timers::remove(Timer& timer) {
  const std::size_t slot = timer.slot_;
  heap_[slot] = heap_.back();
  heap_.pop_back();
  timer.due_ = Time::max();
  if (slot < heap_.size()) settle(slot);
  next_ = heap_.empty() ? Time::max() : heap_.front().due;
}

void Timers::settle(std::size_t slot) {
  constexpr std::size_t kChildren = 4;
  const auto earlier = [](const Entry& a, const Entry& b) {
    return std::tie(a.due, a.serial) < std::tie(b.due, b.serial);
  };
  const Entry moving = heap_[slot];
  const auto pull_from = [&](std::size_t other) {
    heap_[slot] = heap_[other];
    heap_[slot].timer->slot_ = slot;
    slot = other;
  };
  while (slot > 0 && earlier(moving, heap_[(slot - 1) / kChildren])) pull_from((slot - 1) / kChildren);
  for (std::size_t first = kChildren * slot + 1; first < heap_.size(); first = kChildren * slot + 1) {
    const Entry* child =
        std::min_element(&heap_[first], heap_.data() + std::min(first + kChildren, heap_.size()), earlier);
    if (!earlier(*child, moving)) break;
    pull_from(static_cast<std::size_t>(child - heap_.data()));
  }
  heap_[slot] = moving;
  moving.timer->slot_ = slot;
  next_ = heap_.front().due;
}

}  // namespace fabscope
