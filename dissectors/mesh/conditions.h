#pragma once

#include <map>
#include <tuple>

#include "dissectors/core/track/publisher.h"

namespace fabscope::mesh {

/// The abnormal states that a fleet is in. Most are normal for a moment, so each review calls holds() for
/// those that it sees, reports those that have lasted, and then calls sweep() to end the rest.
class Conditions {
 public:
  class Condition {
   public:
    /// Whether it is unreported, and had lasted `timeout` when it was last `observed`.
    bool due(Time observed, Duration timeout) const { return !subject_ && observed - since.time >= timeout; }

    PacketRef since;

   private:
    friend class Conditions;

    const FindingKind* kind_ = nullptr;
    std::optional<Subject> subject_;
    WaitId wait_ = 0;
    bool holds_ = true;
  };

  explicit Conditions(Publisher& out) : out_(out) {}

  /// `a` and `b` tell it from others of its kind. `packet` shows it, and becomes `since` if it is new.
  Condition& holds(const FindingKind& kind, std::uint64_t a, std::uint64_t b, PacketRef packet) {
    const auto [slot, fresh] = conditions_.try_emplace({kind.id, a, b});
    if (fresh) slot->second.since = packet;
    slot->second.kind_ = &kind;
    slot->second.holds_ = true;
    return slot->second;
  }

  void open(Condition& condition, Subject subject, Evidence evidence) {
    out_.open(*condition.kind_, condition.subject_.emplace(std::move(subject)), condition.since,
              std::move(evidence));
  }
  void wait(Condition& condition, Party waiter, Party holder, std::string reason, std::string detail,
            std::vector<Party> suspects = {}) {
    const Subject& subject = condition.subject_.emplace(waiter, holder);
    out_.wait(condition.wait_, *condition.kind_, subject,
              {std::move(waiter),
               std::move(holder),
               std::move(reason),
               std::move(detail),
               condition.since,
               {},
               std::move(suspects)});
  }

  /// Ends those that were not said to hold since the last sweep.
  void sweep() {
    for (auto slot = conditions_.begin(); slot != conditions_.end();) {
      Condition& condition = slot->second;
      if (std::exchange(condition.holds_, false)) {
        ++slot;
        continue;
      }
      if (condition.subject_ && condition.wait_ == 0) out_.clear(*condition.kind_, *condition.subject_);
      out_.end_wait(condition.wait_);
      slot = conditions_.erase(slot);
    }
  }

 private:
  Publisher& out_;
  std::map<std::tuple<std::string_view, std::uint64_t, std::uint64_t>, Condition> conditions_;
};

}  // namespace fabscope::mesh
