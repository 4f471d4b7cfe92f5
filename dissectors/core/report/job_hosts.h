#pragma once

#include <set>
#include <tuple>

#include "dissectors/core/model/summary.h"

namespace fabscope {

/// How much a fault has to do with the recognised jobs.
enum class Relevance : std::uint8_t {
  none,     ///< it concerns none of their hosts
  one_end,  ///< it is between one of their hosts and another host
  job,      ///< it is their own or between their hosts, or no job was recognised
};

/// The hosts on which recognised protocols run. The network layer finds faults in any traffic, and a node's
/// background must not drown its job.
class JobHosts {
 public:
  explicit JobHosts(const Summary& summary);

  Relevance relevance(const FindingKind& kind, const Party& a, const Party& b) const;

 private:
  const HostMap& map_;
  std::set<Endpoint> hosts_;
};

/// Orders faults: the greater leads the verdict.
struct Precedence {
  Precedence(Relevance relevance, Severity severity, bool active, Weight weight);

  auto operator<=>(const Precedence&) const = default;

 private:
  std::tuple<Relevance, Severity, bool, bool, Relevance, bool> key_;
};

}  // namespace fabscope
