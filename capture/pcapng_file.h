#pragma once

#include <memory>
#include <string>

#include "capture/file_buffer.h"
#include "capture/source.h"

namespace fabscope::capture {

/// Reads a regular, uncompressed pcapng in place. Null for any other file, for one without a sound first
/// packet, and for one of ERF records: those are libwiretap's.
std::unique_ptr<Source> open_pcapng_file(const std::string& path, std::size_t index, ReadBudget budget = {});

}  // namespace fabscope::capture
