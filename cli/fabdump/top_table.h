#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "dissectors/core/model/summary.h"

namespace fabscope::cli {

/// The flows of --top, sorted and laid out. It knows no terminal.
class TopTable {
 public:
  struct Line {
    std::string text;
    Severity severity = Severity::note;
  };

  /// Rates are since the update before.
  void update(const Summary& summary);
  /// Sorts by the column `step` to the right of the present one.
  void move_sort(int step);
  void reverse_sort();

  std::size_t size() const { return rows_.size(); }
  /// The headings, then up to `count` rows from `first`.
  std::vector<Line> lay_out(std::size_t first, std::size_t count, std::size_t width) const;
  std::string_view sorted_by() const;

 private:
  enum Column : std::size_t {
    from,
    to,
    protocol,
    allowance,
    in_flight,
    rate,
    byte_rate,
    resends,
    round_trip,
    state
  };
  static constexpr std::size_t kColumns = state + 1;

  struct Row {
    FlowId id = 0;
    std::array<std::optional<double>, kColumns> numbers = {};
    std::array<std::string, kColumns> texts = {};
    Severity severity = Severity::note;

    std::string cell(std::size_t column) const;
  };
  struct Totals {
    std::uint64_t messages = 0;
    std::uint64_t bytes = 0;
  };

  void sort();

  std::vector<Row> rows_;
  std::map<FlowId, Totals> totals_;
  std::optional<Time> updated_;
  std::size_t sort_column_ = state;
  bool reversed_ = false;
};

/// At most five characters, such as "999" or "12.3k".
std::string compact(double number);

}  // namespace fabscope::cli
