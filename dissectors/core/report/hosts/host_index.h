#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "dissectors/core/report/hosts/diagnosis.h"

namespace fabscope::hosts {

/// A host: its place among the reports, or beyond them for an address that no report claims.
using HostId = std::size_t;

/// Resolves addresses to hosts.
class HostIndex {
 public:
  /// The reports must outlive the index.
  explicit HostIndex(const std::vector<HostReport>& reports);

  const std::vector<HostReport>& reports() const { return reports_; }
  /// Null for a host that gave none.
  const HostReport* report(HostId host) const { return host < reports_.size() ? &reports_[host] : nullptr; }
  /// An address that several reports claim, such as a container bridge's, is none of theirs.
  HostId host_of(const std::string& address);

  /// Its name, or its address if that name is unknown or shared.
  const std::string& label(HostId host) const { return labels_[host]; }
  /// With the host's name and address filled in.
  Culprit culprit_at(HostId host) const;

 private:
  const std::vector<HostReport>& reports_;
  std::unordered_map<std::string, HostId> by_address_;
  std::vector<std::string> addresses_;
  std::vector<std::string> labels_;
};

}  // namespace fabscope::hosts
