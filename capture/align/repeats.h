#pragma once

#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "capture/align/survey.h"

/// Without an IPv4 id, as in IPv6 and MXoE, every resend of a packet looks the same, and a job that already
/// hangs sends nothing else. The copies in two files can then be paired only by the times between them.
namespace fabscope::capture {

/// The copies of one packet in one file, in order of time.
using Repeats = std::span<const Survey::Sample>;

/// How far the second file's clock is ahead. Empty unless the stamps overlap as they stand: otherwise the
/// files may as well be one host's, from different times.
std::optional<Duration> offset_of_repeats(Repeats first, Repeats second);

/// The stamps of the copies that are the same transmission, given that offset.
std::vector<std::pair<Time, Time>> pair_repeats(Repeats first, Repeats second, Duration offset);

}  // namespace fabscope::capture
