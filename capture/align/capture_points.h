#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "capture/align/placement.h"
#include "dissectors/core/model/alignment.h"

namespace fabscope::capture {

/// Where and when each file was taken: its clock, its hosts, and the time that it covers.
class CapturePoints {
 public:
  CapturePoints(std::vector<Comparison> comparisons, const std::vector<Survey>& surveys);

  const std::vector<Alignment::File>& files() const { return files_; }
  std::vector<Skew> skews() const;

  /// Whether a file of the group was taken at the endpoint's host.
  bool watched(const Endpoint& endpoint, std::size_t group) const;
  /// The first such file that was recording all the way from `from` to `to`.
  std::optional<std::size_t> file_at(const Endpoint& endpoint, std::size_t group, Time from, Time to) const;
  /// For a host that is not watched in the group of `file`: the group of a file that was taken there at the
  /// same time, if both clocks are roughly right.
  std::optional<std::size_t> other_group_at(const Endpoint& endpoint, std::size_t file) const;
  Time end_of(std::size_t file) const { return spans_[file].second; }
  /// When the last file that was taken at this host ends.
  Time end_at(const std::string& host) const;

 private:
  /// A file that was taken at a host.
  struct Recording {
    std::size_t file;
    Time latest_end;  ///< of this and of those that begin before it
  };

  void chain_clocks(const std::vector<Comparison>& comparisons, const std::vector<Survey>& surveys);
  void add_recordings(std::vector<Placement> placements);

  std::vector<Alignment::File> files_;
  std::vector<std::pair<Time, Time>> spans_;  // on the corrected clock
  std::map<std::string, Time> ends_by_host_;
  absl::flat_hash_map<Endpoint, std::vector<Recording>> recordings_;  // by host, in order of their start
};

}  // namespace fabscope::capture
