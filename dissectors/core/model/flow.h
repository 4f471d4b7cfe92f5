#pragma once

#include <array>
#include <cstdint>
#include <forward_list>
#include <memory>
#include <vector>

#include "dissectors/core/base/histogram.h"
#include "dissectors/core/base/time.h"
#include "dissectors/core/model/endpoint.h"
#include "dissectors/core/model/type_counts.h"

namespace fabscope {

struct Finding;
struct Protocol;

/// Counted from 1 and never reused; 0 is no flow.
using FlowId = std::uint64_t;

/// The two parties of a conversation, which its flows and their summaries share.
using FlowEnds = std::array<Party, 2>;

/// One direction between two endpoints, with the figures that every protocol has.
struct Flow {
  Flow(const Protocol& owner, std::shared_ptr<const FlowEnds> parties, std::size_t sender)
      : protocol(&owner), ends(std::move(parties)), src((*ends)[sender]), dst((*ends)[1 - sender]) {}

  // What count() writes comes first, and then what an acknowledgement does.
  static constexpr std::size_t kCountedBytes = 48;
  TypeCounter types;
  std::uint64_t bytes = 0;
  Time first_time = Time::max();
  Time last_time;
  Histogram round_trip;
  Histogram latency;  ///< of the operations that `src` began

  FlowId id = 0;
  FlowId reverse = 0;
  const Protocol* protocol;
  std::shared_ptr<const FlowEnds> ends;
  const Party& src;
  const Party& dst;
  std::forward_list<Finding*> findings;  ///< the FindingLog's entries for this flow

  /// `type` must be one of the protocol's `types`.
  void count(std::uint8_t type, std::size_t length, Time time) {
    types.add(type);
    bytes += length;
    first_time = std::min(first_time, time);
    last_time = time;
  }
  std::uint64_t messages() const { return types.total(); }
};

/// Whom a finding is about: a flow, two parties with no flow between them, one party, or the whole capture.
class Subject {
 public:
  Subject() = default;
  Subject(Flow& flow) : flow_(&flow) {}
  Subject(Party src, Party dst = {}) : src_(std::move(src)), dst_(std::move(dst)) {}

  Flow* flow() const { return flow_; }
  const Party& src() const { return flow_ != nullptr ? flow_->src : src_; }
  const Party& dst() const { return flow_ != nullptr ? flow_->dst : dst_; }

 private:
  Flow* flow_ = nullptr;
  Party src_;
  Party dst_;
};

}  // namespace fabscope
