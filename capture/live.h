#pragma once

#include <memory>
#include <string>
#include <vector>

#include "capture/source.h"

namespace fabscope::capture {

struct LiveOptions {
  std::string interface;  ///< a name, "any", or a number from list_devices(), counted from 1
  std::string filter = {};
  std::uint32_t snap_length = kWholePacket;
  std::uint32_t buffer_kib = 64 << 10;
  bool promiscuous = true;
  bool nanoseconds = false;
};

struct Device {
  std::string name;
  std::string description;
  std::vector<std::string> addresses;
  bool up = false;
  bool running = false;
  bool loopback = false;
};

Result<std::vector<Device>> list_devices();
/// Capturing has begun when this returns.
Result<std::unique_ptr<Source>> open_live(const LiveOptions& options);

Time wall_clock();

}  // namespace fabscope::capture
