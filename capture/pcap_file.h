#pragma once

#include <memory>
#include <string>

#include "capture/file_buffer.h"
#include "capture/source.h"

namespace fabscope::capture {

/// Reads a regular, uncompressed classic pcap in place. Null for any other file: that is libwiretap's.
std::unique_ptr<Source> open_pcap_file(const std::string& path, std::size_t index, ReadBudget budget = {});

}  // namespace fabscope::capture
