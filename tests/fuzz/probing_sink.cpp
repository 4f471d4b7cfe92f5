#include "tests/fuzz/probing_sink.h"

#include <stdexcept>

#include "cli/fabdump/summary_json.h"
#include "cli/fabdump/summary_text.h"

namespace fabscope::fuzz {
namespace {

void require(bool holds, std::string_view promise, std::string_view about) {
  if (!holds) throw std::logic_error(fmt::format("{}: {}", promise, escaped(about)));
}

void require_harmless(std::string_view text, bool several_lines = false) {
  const auto is_control = [several_lines](unsigned char byte) {
    return (byte < ' ' && !(several_lines && byte == '\n')) || byte == 0x7f;
  };
  require(std::ranges::none_of(text, is_control), "text must hold no control character", text);
}

}  // namespace

void ProbingSink::on_flow(const Flow& flow) { require_harmless(flow.src.name + flow.src.host); }

void ProbingSink::on_message(const Flow& /*flow*/, const Message& message) {
  line_.clear();
  summarize(message, line_);
  require_harmless(line_.view());
  tree_.clear();
  describe(message, tree_);
  for (const FieldNode& node : tree_.nodes()) {
    require(node.place.offset + node.place.length <= message.data.captured.size(),
            "a field must lie within the captured bytes", line_.view());
    if (node.field == nullptr || node.field->type == FieldType::text) require_harmless(value_text(node));
  }
}

void ProbingSink::on_finding(const FindingEvent& event) {
  require_harmless(event.evidence);
  require_harmless(event.finding.advice);
}

void ProbingSink::on_wait(const Wait& wait) {
  require_harmless(wait.reason + wait.detail + wait.advice);
  require(!wait.ended || *wait.ended >= wait.since.time, "a wait must not end before it begins", wait.reason);
}

void ProbingSink::on_operation(const Operation& operation) {
  require_harmless(operation.detail);
  require(operation.end >= operation.start.time, "an operation must not end before it begins",
          operation.kind);
}

void ProbingSink::probe(const Summary& summary) {
  Text text;
  cli::write_summary(summary, {}, {.everything = summary.capture.packets % 2 == 0}, text);
  cli::write_summary_json(summary, /*nanoseconds=*/false, text);
  require_harmless(text.view(), true);
}

}  // namespace fabscope::fuzz
