#pragma once

#include <memory>
#include <string>

#include "capture/source.h"

namespace fabscope::capture {

/// A regular, uncompressed classic pcap, through libpcap, which reads it twice as fast as libwiretap does.
/// Null for any other file, so that libwiretap has the last word on it.
std::unique_ptr<Source> open_pcap_file(const std::string& path, std::size_t index);

}  // namespace fabscope::capture
