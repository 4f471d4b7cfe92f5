#pragma once

#include <array>

#include "probe/ping/ping.h"

namespace fabscope::probe {

// Each is defined in the file of its name.
extern const Pinger kRxdPinger;

inline constexpr std::array kPingers{&kRxdPinger};

}  // namespace fabscope::probe
