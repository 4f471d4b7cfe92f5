#include "dissectors/core/timers.h"

#include <tuple>

namespace fabscope {

void Timer::move_to(Time due) {
  if (timers_.firing_ == this && due <= timers_.firing_time_) return;
  if (due_ == Time::max()) {
    slot_ = timers_.heap_.size();
    timers_.heap_.push_back(this);
  }
  due_ = due;
  serial_ = ++timers_.serial_;
  timers_.settle(slot_);
}

void Timer::cancel() {
  if (due_ != Time::max()) timers_.remove(*this);
}

void Timers::fire_next() {
  Timer& timer = *heap_.front();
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
  next_ = heap_.empty() ? Time::max() : heap_.front()->due_;
}

void Timers::settle(std::size_t slot) {
  const auto earlier = [](const Timer* a, const Timer* b) {
    return std::tie(a->due_, a->serial_) < std::tie(b->due_, b->serial_);
  };
  Timer* const moving = heap_[slot];
  const auto pull_from = [&](std::size_t other) {
    heap_[slot] = heap_[other];
    heap_[slot]->slot_ = slot;
    slot = other;
  };
  while (slot > 0 && earlier(moving, heap_[(slot - 1) / 2])) pull_from((slot - 1) / 2);
  for (std::size_t child = 2 * slot + 1; child < heap_.size(); child = 2 * slot + 1) {
    if (child + 1 < heap_.size() && earlier(heap_[child + 1], heap_[child])) ++child;
    if (!earlier(heap_[child], moving)) break;
    pull_from(child);
  }
  heap_[slot] = moving;
  moving->slot_ = slot;
  next_ = heap_.front()->due_;
}

}  // namespace fabscope
