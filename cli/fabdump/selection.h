#pragma once

#include <string>
#include <vector>

#include "dissectors/core/base/result.h"
#include "dissectors/core/model/message.h"
#include "dissectors/core/model/summary.h"

namespace fabscope::cli {

/// --proto, --peer, --type and --findings: what is shown. Tracking sees everything regardless.
class Selection {
 public:
  bool findings_only = false;

  Result<> choose(const std::vector<std::string>& protocols, const std::vector<std::string>& peers,
                  const std::vector<std::string>& types);

  /// A frame that only carries an upper layer's message is shown on request alone: that has its own line.
  bool shows(const Flow& flow, const Message& message) const {
    return everything_ ? !message.marks.carrier : matches(flow, message);
  }
  bool shows(const Finding& finding) const;
  /// Leaves out other protocols and peers, and draws the verdict from what remains.
  void narrow(Summary& summary) const;

 private:
  bool matches(const Flow& flow, const Message& message) const;
  bool shows(const Protocol& protocol) const;
  bool shows(const FindingKind& kind) const;
  bool shows(const Party& src, const Party& dst) const;

  bool everything_ = true;
  std::vector<const Protocol*> protocols_;
  std::vector<std::string> peers_;
  std::vector<std::pair<const Protocol*, std::uint32_t>> types_;
};

}  // namespace fabscope::cli
