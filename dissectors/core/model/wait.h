#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "dissectors/core/model/finding.h"

namespace fabscope {

/// Counted from 1; 0 is no wait.
using WaitId = std::uint64_t;

/// Someone who cannot go on until someone else acts. Only waits long enough to be a finding are published.
struct Wait {
  Party waiter;
  Party holder;
  std::string reason;       ///< completes "A has waited 2 s for B ...", as in "to acknowledge seq 22"
  std::string detail;       ///< shown in brackets after the packet number, as in "resent 14 times"
  PacketRef since;          ///< its id is empty if no packet marks the start
  std::string advice = {};  ///< empty for the finding's own
  std::vector<Party> suspects = {};  ///< who is at fault; empty to go by the finding's Blame
  /// Numbers the protocol's jobs, where a name such as "daemon 2" means someone else in each.
  std::uint64_t job = 0;

  // The Publisher fills in the rest.
  WaitId id = 0;
  FlowId flow = 0;
  const FindingKind* cause = nullptr;
  std::uint32_t finding = 0;  ///< Finding::index of the one that it holds open
  Severity severity = Severity::warning;
  std::optional<Time> ended = {};

  Duration duration(Time now) const { return ended.value_or(now) - since.time; }
  /// "A has waited 12.4 s for B to acknowledge seq 22 (packet 31, resent 14 times)".
  std::string sentence(Time now) const;
  Evidence evidence(Time now) const;
};

}  // namespace fabscope
