#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <thread>
#include <vector>

#include "capture/source.h"

namespace fabscope::capture {

/// Keeps the headers of a few seconds of packets, so that they can be decoded once all rights are given up.
class ShortCapture {
 public:
  /// On every interface. The error says why it cannot.
  static Result<std::unique_ptr<ShortCapture>> start();

  explicit ShortCapture(std::unique_ptr<Source> source);
  ~ShortCapture() { stop(); }

  void stop();
  /// After stop().
  Summary analyse();
  /// It ended early, with as many packets as it may keep.
  bool full() const;

 private:
  void record();

  std::unique_ptr<Source> source_;
  std::vector<Frame> frames_;
  std::unique_ptr<std::uint8_t[]> bytes_;
  std::uint64_t drops_ = 0;
  Time end_;
  std::atomic<bool> stopping_ = false;
  std::thread thread_;
};

}  // namespace fabscope::capture
