#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/flow.h"
#include "dissectors/core/model/value.h"

namespace fabscope {

/// A flow as it stood when a summary was made. There may be 100,000 and only a screenful shown, so each
/// holds plain numbers, and types() and figures() build the named values on demand.
class FlowSummary {
 public:
  explicit FlowSummary(const Flow& flow);

  const Party& src() const { return (*ends_)[reversed_ ? 1 : 0]; }
  const Party& dst() const { return (*ends_)[reversed_ ? 0 : 1]; }
  TypeCounts types() const;
  /// The protocol's own, then `round_trip` and `latency`. Empty if the protocol gave none.
  Value::Object figures() const;
  /// The protocol's own figure with this role; null if there is none.
  Value figure(Role role) const;
  /// For Role::round_trip or Role::latency. Empty without samples.
  std::optional<Percentiles> percentiles(Role role) const;

  /// `previous` is any row that has its figures already, or null. Rows with the same keys share them.
  void set_figures(const Flow& flow, Value::Object figures, const FlowSummary* previous);

  FlowId id = 0;  ///< 0 for the row that evicted flows fold into
  FlowId reverse = 0;
  const Protocol* protocol = nullptr;
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  Time first_time;
  Time last_time;
  std::optional<Severity> worst;  ///< of its findings
  bool waiting = false;
  bool one_way = false;  ///< the capture holds no packet of its reverse

 private:
  Value own_figure(std::size_t index) const;

  bool reversed_ = false;
  std::uint8_t sampled_ = 0;      // bit 0: has round trips; bit 1: has latencies
  std::uint16_t in_numbers_ = 0;  // by figure: it is in `numbers_`, and not in `keys_`
  std::shared_ptr<const FlowEnds> ends_;
  TypeCounter types_;
  std::shared_ptr<const Value::Object> keys_;  // the figures, with null for each that is in `numbers_`
  std::vector<std::uint64_t> numbers_;         // the percentiles, then the figures that are counts
};

}  // namespace fabscope
