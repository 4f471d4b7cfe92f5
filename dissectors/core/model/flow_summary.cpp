#include "dissectors/core/model/flow_summary.h"

#include <algorithm>
#include <array>
#include <bit>

#include "dissectors/core/model/protocol.h"

namespace fabscope {
namespace {

using PercentileWords = std::array<std::uint64_t, sizeof(Percentiles) / 8>;
constexpr std::size_t kMostNumbers = 16;

Value percentiles_value(const std::optional<Percentiles>& found) {
  if (!found) return {};
  return Value::Object{{"samples", found->samples}, {"min", found->min},   {"p50", found->p50},
                       {"p99", found->p99},         {"p999", found->p999}, {"max", found->max}};
}

bool same_key_and_null(const Figure& a, const Figure& b) {
  return a.value.null() && b.value.null() && a.key == b.key && a.heading == b.heading && a.role == b.role;
}

}  // namespace

FlowSummary::FlowSummary(const Flow& flow)
    : id(flow.id),
      reverse(flow.reverse),
      protocol(flow.protocol),
      messages(flow.messages()),
      bytes(flow.bytes),
      first_time(flow.first_time),
      last_time(flow.last_time),
      reversed_(&flow.src != flow.ends->data()),
      ends_(flow.ends),
      types_(flow.types) {
  for (const Finding* finding : flow.findings) worst = std::max(worst, {finding->severity});
}

void FlowSummary::set_figures(const Flow& flow, Value::Object figures, const FlowSummary* previous) {
  absl::InlinedVector<std::uint64_t, 2 * PercentileWords().size() + kMostNumbers> numbers;
  sampled_ = 0;
  for (const Histogram* histogram : {&flow.round_trip, &flow.latency}) {
    if (histogram->count() == 0) continue;
    sampled_ |= histogram == &flow.round_trip ? 1 : 2;
    for (const std::uint64_t word : std::bit_cast<PercentileWords>(histogram->percentiles()))
      numbers.push_back(word);
  }
  in_numbers_ = 0;
  for (std::size_t index = 0; index < std::min(figures.size(), kMostNumbers); ++index) {
    const auto* count = std::get_if<std::uint64_t>(&figures[index].value.data);
    if (count == nullptr) continue;
    numbers.push_back(*count);
    in_numbers_ |= static_cast<std::uint16_t>(1U << index);
    figures[index].value.data = std::monostate();
  }
  numbers_.assign(numbers.begin(), numbers.end());
  const bool shares = previous != nullptr && std::ranges::equal(figures, *previous->keys_, same_key_and_null);
  keys_ = shares ? previous->keys_ : std::make_shared<const Value::Object>(std::move(figures));
}

TypeCounts FlowSummary::types() const { return types_.named(protocol->types); }

std::optional<Percentiles> FlowSummary::percentiles(Role role) const {
  if ((sampled_ & (role == Role::round_trip ? 1 : 2)) == 0) return std::nullopt;
  PercentileWords words;
  const bool second = role == Role::latency && sampled_ == 3;
  std::copy_n(&numbers_[second ? words.size() : 0], words.size(), words.begin());
  return std::bit_cast<Percentiles>(words);
}

Value FlowSummary::own_figure(std::size_t index) const {
  if (index >= kMostNumbers || (in_numbers_ >> index & 1) == 0) return (*keys_)[index].value;
  const auto from_here = static_cast<std::size_t>(std::popcount(unsigned{in_numbers_} >> index));
  return numbers_[numbers_.size() - from_here];
}

Value FlowSummary::figure(Role role) const {
  for (std::size_t index = 0; keys_ != nullptr && index < keys_->size(); ++index) {
    if ((*keys_)[index].role == role) return own_figure(index);
  }
  return {};
}

Value::Object FlowSummary::figures() const {
  if (keys_ == nullptr) return {};
  Value::Object all = *keys_;
  for (std::size_t index = 0; index < all.size(); ++index) all[index].value = own_figure(index);
  all.push_back({"round_trip", percentiles_value(percentiles(Role::round_trip)), {}, Role::round_trip});
  all.push_back({"latency", percentiles_value(percentiles(Role::latency)), {}, Role::latency});
  return all;
}

}  // namespace fabscope
