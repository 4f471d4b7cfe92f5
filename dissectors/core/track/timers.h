#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "dissectors/core/base/time.h"

namespace fabscope {

class Timers;

/// Lets silence raise a finding. Arming is a comparison while the timer is already set early enough, so a
/// tracker may arm on every packet and work out what is really due when it fires.
class Timer {
 public:
  Timer(Timers& timers, std::function<void(Time)> on_due) : timers_(timers), on_due_(std::move(on_due)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { cancel(); }

  /// Fires once, at `due` or at an earlier time that it is already armed for. From its own callback, `due`
  /// must be later than the time given, or it is ignored. The callback must not destroy the timer.
  void arm(Time due) {
    if (due < due_) move_to(due);
  }
  void cancel();

 private:
  friend class Timers;
  void move_to(Time due);

  Time due_ = Time::max();
  std::size_t slot_ = 0;
  Timers& timers_;
  std::function<void(Time)> on_due_;
};

/// Fires timers in order of time, so a file and a live capture of the same packets conclude the same.
class Timers {
 public:
  Time next() const { return next_; }
  /// Fires the earliest timer; there must be one.
  void fire_next();

 private:
  friend class Timer;
  // With the key in the entry, sifting reads no timer: thousands of them are not in the cache.
  struct Entry {
    Time due;
    std::uint64_t serial;
    Timer* timer;
  };

  void remove(Timer& timer);
  void settle(std::size_t slot);

  // A heap whose members know their slot, so that one can be moved or destroyed.
  std::vector<Entry> heap_;
  Time next_ = Time::max();
  std::uint64_t serial_ = 0;
  const Timer* firing_ = nullptr;
  Time firing_time_;
};

}  // namespace fabscope
