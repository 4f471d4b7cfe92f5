#include "cli/fabdump/selection.h"

#include <algorithm>
#include <cctype>
#include <memory>
#include <set>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/core/report/verdict.h"
#include "dissectors/registry.h"

namespace fabscope::cli {
namespace {

bool equal_ignoring_case(std::string_view a, std::string_view b) {
  const auto lower = [](unsigned char character) { return std::tolower(character); };
  return std::ranges::equal(a, b, {}, lower, lower);
}

std::string protocol_names() {
  std::string names;
  for (const Protocol* protocol : protocols()) {
    if (protocol->summarize != nullptr)
      names += fmt::format("{}{}", names.empty() ? "" : ", ", protocol->name);
  }
  return names;
}

}  // namespace

Result<> Selection::choose(const std::vector<std::string>& protocol_choices,
                           const std::vector<std::string>& peers, const std::vector<std::string>& types) {
  for (const std::string& name : protocol_choices) {
    const auto found = std::ranges::find_if(protocols(), [&](const Protocol* protocol) {
      return protocol->summarize != nullptr && equal_ignoring_case(protocol->name, name);
    });
    if (found == protocols().end())
      return failure("--proto: no protocol '{}'; choose from {}", name, protocol_names());
    protocols_.push_back(*found);
  }
  for (const std::string& name : types) {
    const std::size_t before = types_.size();
    for (const Protocol* protocol : protocols()) {
      for (const ValueName& type : protocol->types) {
        if (!equal_ignoring_case(type.name, name)) continue;
        types_.emplace_back(protocol, type.value);
        if (protocol->describe != nullptr) continue;
        nested_types_.emplace_back(*std::ranges::find(protocol->fields, "type", &Field::name), type.value);
      }
    }
    if (types_.size() == before) {
      return failure("--type: no message type '{}'; use the name that a line shows, such as ACK", name);
    }
  }
  peers_ = peers;
  everything_ = protocols_.empty() && peers_.empty() && types_.empty();
  return {};
}

bool Selection::matches(const Flow& flow, const Message& message) const {
  const std::pair<const Protocol*, std::uint32_t> type{message.protocol, message.type};
  return shows(*message.protocol) && shows(flow.src, flow.dst) &&
         (types_.empty() || std::ranges::find(types_, type) != types_.end() || has_nested_type(message));
}

bool Selection::has_nested_type(const Message& message) const {
  if (nested_types_.empty()) return false;
  FieldTree tree;
  describe(message, tree);
  return std::ranges::any_of(nested_types_, [&](const auto& wanted) {
    const FieldNode* node = tree.find(*wanted.first);
    return node != nullptr && node->number == wanted.second;
  });
}

bool Selection::shows(const Protocol& protocol) const {
  return protocols_.empty() || std::ranges::find(protocols_, &protocol) != protocols_.end();
}

bool Selection::shows(const FindingKind& kind) const {
  return &kind.protocol() == &capture::protocol() || shows(kind.protocol());
}

bool Selection::shows(const Party& src, const Party& dst) const {
  // A finding with no peer, such as a truncated file, is always shown.
  return peers_.empty() || src.name.empty() || std::ranges::any_of(peers_, [&](const std::string& peer) {
           return std::ranges::any_of(
               std::initializer_list<std::string_view>{src.name, src.host, dst.name, dst.host},
               [&](std::string_view known) { return equal_ignoring_case(known, peer); });
         });
}

bool Selection::shows(const Finding& finding) const {
  return everything_ || (shows(*finding.kind) && shows(finding.src, finding.dst));
}

std::string Selection::hidden_cause(const Summary& summary, Severity severity) const {
  const auto counts = [&](const Finding& finding) { return finding.severity >= severity && !shows(finding); };
  const auto worst = std::ranges::find_if(summary.findings, counts);
  if (worst == summary.findings.end()) return {};
  const auto count = static_cast<std::uint64_t>(std::ranges::count_if(summary.findings, counts));
  return fmt::format("--fail-on counts {} that --proto or --peer hides, such as {}",
                     counted(count, "finding"), worst->kind->id);
}

void Selection::narrow(Summary& summary) const {
  if (protocols_.empty() && peers_.empty()) return;
  const bool had_flows = !summary.flows.empty();
  std::erase_if(summary.protocols, [this](const ProtocolSummary& row) { return !shows(*row.protocol); });
  std::erase_if(summary.flows, [this](const FlowSummary& row) {
    return !shows(*row.protocol) || !shows(row.src(), row.dst());
  });
  std::erase_if(summary.open_operations, [this](const OpenOperation& row) {
    return !shows(*row.protocol) || !shows(row.src, row.dst);
  });
  std::erase_if(summary.findings, [this](const Finding& finding) { return !shows(finding); });
  std::erase_if(summary.waits,
                [this](const Wait& wait) { return !shows(*wait.cause) || !shows(wait.waiter, wait.holder); });
  if (summary.capture.alignment) {
    // A path's flow may have been renamed since, or evicted.
    std::set<FlowId> shown;
    for (const FlowSummary& flow : summary.flows) shown.insert({flow.id, flow.reverse});
    auto narrowed = std::make_shared<Alignment>(*summary.capture.alignment);
    std::erase_if(narrowed->paths, [&](const Alignment::Path& path) {
      const bool chosen = shows(*path.protocol) && shows(path.src, path.dst);
      return !chosen && (path.flow == 0 || !shown.contains(path.flow));
    });
    summary.capture.alignment = std::move(narrowed);
  }
  summary.advice.clear();
  conclude(summary);
  if (had_flows && summary.flows.empty() && summary.worst() <= Severity::note) {
    summary.verdict = "No flow matches --proto and --peer";
    summary.advice = "Run without them to see what the capture holds.";
  }
}

}  // namespace fabscope::cli
