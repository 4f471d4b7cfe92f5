#pragma once

#include <array>
#include <deque>
#include <map>
#include <string>
#include <tuple>

#include "dissectors/core/model/finding.h"

namespace fabscope {

/// Folds occurrences into one entry for each kind and subject. Entries stay where they are for the run.
class FindingLog {
 public:
  explicit FindingLog(std::size_t cap) : cap_(cap) {}

  Finding* find(const FindingKind& kind, const Subject& subject);
  /// A new entry has count 0. Once the log is full, new subjects share their kind's entry without parties.
  Finding& entry(const FindingKind& kind, const Subject& subject, Severity severity);

  /// Only entries that began at least as grave count, so that no number of notes keeps out an error.
  bool full(Severity severity) const { return at_least_[static_cast<std::size_t>(severity)] >= cap_; }
  const std::deque<Finding>& entries() const { return entries_; }

 private:
  using Key = std::tuple<const FindingKind*, std::string, std::string>;

  std::size_t cap_;
  std::array<std::size_t, 3> at_least_{};  // entries, by Severity
  std::deque<Finding> entries_;
  std::map<Key, Finding*, std::less<>> without_flow_;
};

}  // namespace fabscope
