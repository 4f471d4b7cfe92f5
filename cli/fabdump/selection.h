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

  /// A frame that only carries an upper layer's message is hidden by default, since that message has its own
  /// line.
  bool shows(const Flow& flow, const Message& message) const {
    return everything_ ? !message.marks.carrier : matches(flow, message);
  }
  bool shows(const Finding& finding) const;
  /// Leaves out other protocols and peers, and draws the verdict from what remains.
  void narrow(Summary& summary) const;
  /// For --fail-on, which counts every finding: names those of this severity that are not shown, if any.
  std::string hidden_cause(const Summary& summary, Severity severity) const;

 private:
  bool has_nested_type(const Message& message) const;
  bool matches(const Flow& flow, const Message& message) const;
  bool shows(const Protocol& protocol) const;
  bool shows(const FindingKind& kind) const;
  bool shows(const Party& src, const Party& dst) const;

  bool everything_ = true;
  std::vector<const Protocol*> protocols_;
  std::vector<std::string> peers_;
  std::vector<std::pair<const Protocol*, std::uint32_t>> types_;
  /// Of protocols that appear only inside another's messages: the field "type", and its value.
  std::vector<std::pair<const Field*, std::uint64_t>> nested_types_;
};

}  // namespace fabscope::cli
