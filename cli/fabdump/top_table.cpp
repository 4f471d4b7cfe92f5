#include "cli/fabdump/top_table.h"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "dissectors/core/model/protocol.h"

namespace fabscope::cli {
namespace {

constexpr std::array<std::string_view, 10> kHeadings{"FROM",  "TO",  "PROTO",  "WIN", "FLY",
                                                     "MSG/S", "B/S", "RESENT", "RTT", "STATE"};
constexpr std::array<std::string_view, 10> kMeanings{
    "sender",   "receiver", "protocol", "credits or window", "in flight",
    "messages", "bytes",    "resends",  "round trip",        "state"};
constexpr Duration kRecent = 10s;
constexpr std::size_t kNarrowestState = 8;
constexpr std::size_t kNarrowestName = 8;
constexpr std::size_t kWideScreen = 100;

/// Keeps the end, where addresses differ.
std::string fit_name(const std::string& name, std::size_t width) {
  return name.size() <= width ? name : "~" + name.substr(name.size() - width + 1);
}

}  // namespace

std::string compact(double number) {
  std::string_view units = " kMGTPE";
  for (; std::abs(number) >= 999.5 && units.size() > 1; units.remove_prefix(1)) number /= 1000;
  if (units.front() == ' ') return fmt::format("{:.0f}", number);
  return fmt::format("{:.{}f}{}", number, number < 99.95 ? 1 : 0, units.front());
}

std::string TopTable::Row::cell(std::size_t column) const {
  if (!texts[column].empty()) return texts[column];
  if (!numbers[column]) return "-";
  return column == round_trip ? duration_text(Duration(std::llround(*numbers[column] * 1e9)))
                              : compact(*numbers[column]);
}

void TopTable::update(const Summary& summary) {
  const Time now = summary.capture.last_time;
  std::map<FlowId, const Finding*> worst_findings;  // findings are sorted worst first
  for (const Finding& finding : summary.findings) {
    if (finding.severity > Severity::note && now - finding.last_time < kRecent)
      worst_findings.emplace(finding.flow, &finding);
  }
  const double seconds = updated_ ? to_seconds(now - *updated_) : 0;
  updated_ = now;

  rows_.clear();
  std::map<FlowId, Totals> totals;
  for (const FlowSummary& flow : summary.flows) {
    if (flow.id == 0) continue;
    Row& row = rows_.emplace_back(Row{flow.id});
    row.texts = {flow.src().name, flow.dst().name, std::string(flow.protocol->label)};
    const Value credits = flow.figure(Role::credits);
    row.numbers[allowance] = (credits.null() ? flow.figure(Role::window) : credits).number();
    row.numbers[in_flight] = flow.figure(Role::in_flight).number();
    row.numbers[resends] = flow.figure(Role::resends).number();
    if (const auto percentiles = flow.percentiles(Role::round_trip)) {
      row.numbers[round_trip] = to_seconds(percentiles->p50);
    }
    const Totals before = totals_[flow.id];
    totals[flow.id] = {flow.messages, flow.bytes};
    if (seconds > 0) {
      row.numbers[rate] = static_cast<double>(flow.messages - before.messages) / seconds;
      row.numbers[byte_rate] = static_cast<double>(flow.bytes - before.bytes) / seconds;
    }

    const bool busy = flow.messages != before.messages;
    row.texts[state] = busy ? "ok" : "idle";
    row.numbers[state] = busy ? 1 : 0;
    if (const auto trouble = worst_findings.find(flow.id); trouble != worst_findings.end()) {
      row.severity = trouble->second->severity;
      row.texts[state] = fmt::format("{}{}", flow.waiting ? "WAITING: " : "", trouble->second->kind->name());
      row.numbers[state] = 1 + static_cast<int>(row.severity) + (flow.waiting ? 2 : 0);
    }
  }
  totals_ = std::move(totals);
  sort();
}

void TopTable::move_sort(int step) {
  sort_column_ = (sort_column_ + static_cast<std::size_t>(static_cast<int>(kColumns) + step)) % kColumns;
  reversed_ = false;
  sort();
}

void TopTable::reverse_sort() {
  reversed_ = !reversed_;
  sort();
}

std::string_view TopTable::sorted_by() const { return kMeanings.at(sort_column_); }

/// Names go up and numbers down. Equals stay in their order of appearance, so that rows hold still.
void TopTable::sort() {
  std::ranges::sort(rows_, [this](const Row& a, const Row& b) {
    const std::size_t by = sort_column_;
    const std::partial_ordering order =
        by <= protocol ? a.texts[by] <=> b.texts[by] : b.numbers[by] <=> a.numbers[by];
    return std::is_eq(order) ? a.id < b.id : std::is_lt(order) != reversed_;
  });
}

std::vector<TopTable::Line> TopTable::lay_out(std::size_t first, std::size_t count, std::size_t width) const {
  const auto shown = std::span(rows_).subspan(first, std::min(count, rows_.size() - first));
  std::array<std::size_t, kColumns> widths{};
  std::size_t used = kNarrowestState;
  for (std::size_t column = 0; column < state; ++column) {
    const bool extra = column == protocol || column == byte_rate;
    if (extra && width < kWideScreen && column != sort_column_) continue;
    widths[column] = kHeadings.at(column).size();
    for (const Row& row : shown) widths[column] = std::max(widths[column], row.cell(column).size());
    used += widths[column] + 1;
  }
  for (; used > width && std::max(widths[from], widths[to]) > kNarrowestName; --used) {
    --widths[widths[from] > widths[to] ? from : to];
  }

  const auto line_of = [&](auto cell) {
    std::string line;
    for (std::size_t column = 0; column < state; ++column) {
      if (widths[column] == 0) continue;
      line += column <= protocol
                  ? fmt::format("{:<{}} ", fit_name(cell(column), widths[column]), widths[column])
                  : fmt::format("{:>{}} ", cell(column), widths[column]);
    }
    return line + cell(state);
  };
  std::vector<Line> lines{{line_of([](std::size_t column) { return std::string(kHeadings.at(column)); })}};
  for (const Row& row : shown) {
    lines.push_back({line_of([&](std::size_t column) { return row.cell(column); }), row.severity});
  }
  return lines;
}

}  // namespace fabscope::cli
