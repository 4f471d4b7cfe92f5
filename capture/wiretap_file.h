#pragma once

#include <memory>
#include <string>

#include "capture/file_buffer.h"
#include "capture/source.h"

namespace fabscope::capture {

/// Any capture that Wireshark reads, compressed or not, from a file or a pipe. "-" is standard input.
Result<std::unique_ptr<Source>> open_wiretap_file(const std::string& path, std::size_t index,
                                                  ReadBudget budget = {});

}  // namespace fabscope::capture
