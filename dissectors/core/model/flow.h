#pragma once

#include <cstdint>
#include <vector>

#include "dissectors/core/base/histogram.h"
#include "dissectors/core/base/time.h"
#include "dissectors/core/model/endpoint.h"

namespace fabscope {

struct Finding;
struct Protocol;

/// Counted from 1 and never reused; 0 is no flow.
using FlowId = std::uint64_t;

/// One direction between two endpoints, with the figures that every protocol has.
struct Flow {
  std::vector<std::uint64_t> types;  ///< messages by type code
  std::uint64_t bytes = 0;
  Time first_time = Time::max();
  Time last_time;
  Histogram round_trip;
  Histogram latency;  ///< of the operations that `src` began

  FlowId id = 0;
  FlowId reverse = 0;
  const Protocol* protocol = nullptr;
  Party src;
  Party dst;
  std::vector<Finding*> findings;  ///< the FindingLog's entries for this flow

  /// `type` must be one of the protocol's `types`.
  void count(std::uint8_t type, std::size_t length, Time time) {
    ++types[type];
    bytes += length;
    first_time = std::min(first_time, time);
    last_time = time;
  }
  std::uint64_t messages() const {
    std::uint64_t sum = 0;
    for (const std::uint64_t count : types) sum += count;
    return sum;
  }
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
