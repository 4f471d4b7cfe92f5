#include "dissectors/registry.h"

#include "dissectors/core/model/finding.h"

namespace fabscope {

const Protocol* find_protocol(std::string_view name) {
  for (const Protocol* protocol : protocols()) {
    if (protocol->name == name) return protocol;
  }
  return nullptr;
}

const FindingKind* find_finding(std::string_view id) {
  for (const Protocol* protocol : protocols()) {
    for (const FindingKind* kind : protocol->findings) {
      if (kind->id == id) return kind;
    }
  }
  return nullptr;
}

}  // namespace fabscope
