#include "dissectors/core/track/finding_log.h"

namespace fabscope {

Finding* FindingLog::find(const FindingKind& kind, const Subject& subject) {
  if (const Flow* flow = subject.flow()) {
    for (Finding* finding : flow->findings) {
      if (finding->kind == &kind) return finding;
    }
    return nullptr;
  }
  const auto found = without_flow_.find(Key{&kind, subject.src().name, subject.dst().name});
  return found == without_flow_.end() ? nullptr : found->second;
}

Finding& FindingLog::entry(const FindingKind& kind, const Subject& subject, Severity severity) {
  if (Finding* known = find(kind, subject)) return *known;
  if (full(severity) && !subject.src().name.empty()) return entry(kind, {}, severity);
  for (std::size_t level = 0; level <= static_cast<std::size_t>(severity); ++level) ++at_least_[level];

  Finding& finding = entries_.emplace_back();
  finding.index = static_cast<std::uint32_t>(entries_.size() - 1);
  finding.kind = &kind;
  finding.src = subject.src();
  finding.dst = subject.dst();
  if (Flow* flow = subject.flow()) {
    finding.flow = flow->id;
    auto last = flow->findings.before_begin();
    while (std::next(last) != flow->findings.end()) ++last;
    flow->findings.insert_after(last, &finding);
  } else {
    without_flow_.emplace(Key{&kind, finding.src.name, finding.dst.name}, &finding);
  }
  return finding;
}

}  // namespace fabscope
