#pragma once

#include <string>
#include <string_view>

namespace fabscope::capture {

constexpr std::string_view kAvoidTerminal =
    "capture without -t for ssh, docker or kubectl, or write a file there and copy that";

/// Whether a regular file is a capture that went through a terminal, which turns each LF into CR LF and mixes
/// in what the capturing program says.
bool went_through_terminal(const std::string& path);

}  // namespace fabscope::capture
