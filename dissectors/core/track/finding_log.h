#pragma once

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
  Finding& entry(const FindingKind& kind, const Subject& subject);

  bool full() const { return entries_.size() >= cap_; }
  const std::deque<Finding>& entries() const { return entries_; }

 private:
  using Key = std::tuple<const FindingKind*, std::string, std::string>;

  std::size_t cap_;
  std::deque<Finding> entries_;
  std::map<Key, Finding*, std::less<>> without_flow_;
};

}  // namespace fabscope
