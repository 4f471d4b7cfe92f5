#include "dissectors/core/model/finding.h"

#include "dissectors/core/model/protocol.h"

namespace fabscope {

std::string_view severity_name(Severity severity) {
  switch (severity) {
    case Severity::note: return "note";
    case Severity::warning: return "warning";
    case Severity::error: return "error";
  }
  return {};
}

std::string_view FindingKind::name() const { return id.substr(protocol().name.size() + 1); }

}  // namespace fabscope
