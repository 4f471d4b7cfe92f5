#include "tests/support/scenario.h"

#include <set>
#include <stdexcept>

#include "capture/files.h"

namespace fabscope::test {
namespace {

AnalyzerOptions with_settings(AnalyzerOptions options, const std::vector<std::string>& settings) {
  for (const std::string& setting : settings) {
    if (const auto set = options.set(setting); !set) throw std::invalid_argument(set.error());
  }
  return options;
}

}  // namespace

std::string sample_path(const std::string& name) { return FABSCOPE_SAMPLES "/" + name; }

Scenario::Scenario(const std::vector<std::string>& settings, AnalyzerOptions options, Needs needs)
    : needs_(needs), analyzer_(*this, with_settings(std::move(options), settings)) {}

void Scenario::feed(Bytes frame, FrameOptions options) {
  // An exact copy, so that a sanitizer sees any read past the snap length.
  const Bytes cut = frame.first(std::min(frame.size(), options.snap_length));
  const Buffer kept(cut.begin(), cut.end());
  now_ += 10us;
  analyzer_.feed({{kept, frame.size()}, now_, {options.file, ++records_}, options.link, options.interface});
}

void Scenario::feed_sample(const std::string& name, std::size_t snap_length) {
  const auto source = capture::open_files({sample_path(name)});
  if (!source) throw std::runtime_error(source.error());
  capture::for_each_frame(**source, [&](Frame frame) {
    const Bytes cut = frame.data.first(snap_length).captured;
    const Buffer kept(cut.begin(), cut.end());
    frame.data.captured = kept;
    now_ = frame.time;
    analyzer_.feed(frame);
  });
}

void Scenario::wait(Duration duration) { analyzer_.tick(now_ += duration); }

Scenario& Scenario::finish() {
  analyzer_.finish();
  return *this;
}

std::vector<std::string> Scenario::alarms() const {
  std::set<std::string> ids;
  for (const Finding& found : summary().findings) {
    if (found.severity > Severity::note) ids.emplace(found.kind->id);
  }
  return {ids.begin(), ids.end()};
}

std::optional<Finding> Scenario::finding(std::string_view id) const {
  for (const Finding& found : summary().findings) {
    if (found.kind->id == id) return found;
  }
  return std::nullopt;
}

std::map<std::string, std::uint64_t> Scenario::types(std::string_view protocol) const {
  std::map<std::string, std::uint64_t> counts;
  for (const ProtocolSummary& row : summary().protocols) {
    if (row.protocol->name != protocol) continue;
    for (const auto& [name, count] : row.types) counts.emplace(name, count);
  }
  return counts;
}

std::string Scenario::figure(std::string_view src, std::string_view key) const {
  for (const FlowSummary& flow : summary().flows) {
    if (flow.src().name == src) return fabscope::figure(flow.figures(), key).text();
  }
  throw std::invalid_argument(fmt::format("no flow from {}", src));
}

void Scenario::on_message(const Flow& flow, const Message& message) {
  Text line;
  summarize(message, line);
  Seen seen{std::string(message.protocol->name),
            flow.src.name,
            flow.dst.name,
            line.str(),
            message.packet.id,
            message.marks,
            {message.data.captured.begin(), message.data.captured.end()},
            {message.extents.begin(), message.extents.end()},
            {}};
  FieldTree tree;
  describe(message, tree);
  for (const FieldNode& node : tree.nodes()) {
    if (node.place.offset + node.place.length > seen.bytes.size()) {
      throw std::logic_error(fmt::format("a field of '{}' lies outside its bytes", seen.line));
    }
    if (node.field != nullptr) seen.fields.emplace(node.field->name, value_text(node));
  }
  messages.push_back(std::move(seen));
}

}  // namespace fabscope::test
