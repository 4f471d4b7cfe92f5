#include "cli/fabdump/summary_text.h"

#include <algorithm>
#include <map>

#include "cli/common/layout.h"
#include "cli/fabdump/view.h"

namespace fabscope::cli {
namespace {

/// A heading and a list that can be cut short to fit the screen.
struct Section {
  Lines heading;
  std::vector<Lines> items;
  std::uint64_t total = 0;
  std::size_t shown = 0;

  std::size_t height() const {
    if (shown == 0) return 0;
    std::size_t lines = 1 + heading.size() + (shown < total ? 1 : 0);
    for (std::size_t index = 0; index < shown; ++index) lines += items[index].size();
    return lines;
  }
};

void append(Lines& lines, const Lines& more) { lines.insert(lines.end(), more.begin(), more.end()); }

void write_lines(const Lines& lines, Text& out) {
  for (const std::string& line : lines) out << line << '\n';
}

Lines verdict_lines(const Summary& summary, const Screen& screen) {
  const Severity worst = summary.worst().value_or(Severity::note);
  // One line however long, so that a script can take it with `head -1`.
  Lines lines{screen.paint(worst == Severity::note ? Style::bold : style_of(worst), summary.verdict)};
  append(lines, wrap(summary.advice, screen.columns, 2));
  return lines;
}

std::string capture_line(const Summary& summary) {
  const CaptureSummary& capture = summary.capture;
  std::string line = capture.dumps > 0 ? counted(capture.dumps, "dump") : counted(capture.packets, "packet");
  if (capture.packets > 0) line += " in " + duration_text(capture.last_time - capture.first_time);
  if (capture.duplicates > 0) line += fmt::format(" ({} seen twice)", capture.duplicates);
  for (const ProtocolSummary& protocol : summary.protocols) {
    std::uint64_t messages = 0;
    for (const auto& [name, count] : protocol.types) messages += count;
    line += fmt::format(", {} {}", messages, protocol.protocol->label);
  }
  return line;
}

class SummaryText {
 public:
  SummaryText(const Summary& summary, const Screen& screen, SummaryLayout layout)
      : summary_(summary),
        screen_(screen),
        layout_(layout),
        most_items_(layout.everything ? SIZE_MAX : screen.rows) {
    add_findings();
    if (layout.findings_only) return;
    for (const Table& table : summary.tables) add_table(table, table.rows.size());
    add_open_operations();
    for (const ProtocolSummary& protocol : summary.protocols) {
      for (const Table& table : protocol.tables) add_table(table, table.rows.size());
    }
    for (const ProtocolSummary& protocol : summary.protocols) add_flows(*protocol.protocol);
  }

  void write(Text& out) {
    const Lines verdict = verdict_lines(summary_, screen_);
    constexpr std::size_t kFooterAndPrompt = 3;
    const std::size_t taken = verdict.size() + summary_.verdict.size() / screen_.columns + kFooterAndPrompt;
    fit(layout_.everything ? SIZE_MAX : screen_.rows - std::min(screen_.rows, taken));

    write_lines(verdict, out);
    bool cut = false;
    for (const Section& section : sections_) {
      cut |= section.shown < section.total;
      if (section.shown == 0) continue;
      write_lines(section.heading, out << '\n');
      for (std::size_t index = 0; index < section.shown; ++index) write_lines(section.items[index], out);
      if (section.shown < section.total) out << "  ... and " << section.total - section.shown << " more\n";
    }
    const std::string hint = cut && !layout_.everything ? "; -v shows all" : "";
    out << '\n' << screen_.paint(Style::dim, capture_line(summary_) + hint) << '\n';
  }

 private:
  /// Gives each section one more item in turn, so that none crowds out the others.
  void fit(std::size_t rows) {
    for (bool grew = true; grew;) {
      grew = false;
      for (Section& section : sections_) {
        if (section.shown == section.items.size()) continue;
        if (rows == SIZE_MAX) {
          section.shown = section.items.size();
          continue;
        }
        const std::size_t before = section.height();
        ++section.shown;
        const bool fits = section.height() <= rows + before;
        if (fits) rows = rows + before - section.height();
        if (!fits) --section.shown;
        grew |= fits;
      }
    }
  }

  Lines finding_lines(const Finding& finding, std::size_t others) const {
    std::string heading = fmt::format(
        "  {} {}",
        screen_.paint(style_of(finding.severity), fmt::format("{:<7}", severity_name(finding.severity))),
        screen_.paint(Style::bold, finding.kind->id));
    if (finding.count > 1) heading += fmt::format(" x{}", finding.count);
    if (!finding.src.name.empty()) heading += "  " + finding.src.name;
    if (!finding.dst.name.empty()) heading += " > " + finding.dst.name;
    if (others > 0) heading += fmt::format(" and {} more", others);
    if (finding.active) heading += ", ongoing";

    constexpr std::size_t kIndent = 10;
    Lines lines{heading};
    const bool said = summary_.verdict.find(finding.evidence) != std::string::npos;
    if (!said) append(lines, wrap(finding.evidence, screen_.columns, kIndent));
    if (summary_.advice.find(finding.advice) == std::string::npos &&
        (finding.severity > Severity::note || layout_.everything)) {
      for (const std::string& line : wrap(finding.advice, screen_.columns, kIndent)) {
        lines.push_back(screen_.paint(Style::dim, line));
      }
    }
    return lines;
  }

  /// Unless everything is wanted, the worst finding of each id stands for the rest.
  void add_findings() {
    std::map<const FindingKind*, std::size_t> subjects;
    for (const Finding& finding : summary_.findings) ++subjects[finding.kind];
    Section section{{screen_.paint(Style::bold, "Findings")}, {}};
    for (const Finding& finding : summary_.findings) {
      const std::size_t count = layout_.everything ? 1 : std::exchange(subjects[finding.kind], 0);
      if (count > 0) section.items.push_back(finding_lines(finding, count - 1));
    }
    section.total = section.items.size();
    sections_.push_back(std::move(section));
  }

  void add_table(const Table& table, std::uint64_t total) {
    const Lines lines = lay_out(table, layout_.everything ? SIZE_MAX : screen_.columns);
    Section section{
        {screen_.paint(Style::bold, escaped(table.title)), screen_.paint(Style::dim, lines.front())},
        {},
        total};
    for (auto line = lines.begin() + 1; line != lines.end(); ++line) section.items.push_back({*line});
    sections_.push_back(std::move(section));
  }

  void add_open_operations() {
    const auto name_of = [](const Party& party) { return party.name.empty() ? Value() : Value(party.name); };
    Table table{"Open operations", {"From", "To", "Type", "Open for", "Packet", "Size", "Detail"}};
    for (const OpenOperation& open : summary_.open_operations) {
      if (table.rows.size() == most_items_) break;
      const Operation& operation = open.operation;
      std::string detail = operation.tag ? fmt::format("tag {:#x}", *operation.tag) : "";
      if (!operation.detail.empty()) detail += (detail.empty() ? "" : ", ") + operation.detail;
      table.rows.push_back({name_of(open.src), name_of(open.dst), operation.kind,
                            summary_.capture.last_time - operation.start.time, operation.start.id.record(),
                            operation.size, detail});
    }
    add_table(table, summary_.open_operations.size() + summary_.open_operations_unlisted);
  }

  /// A figure with percentiles takes two columns.
  static void add_figures(const FlowSummary& flow, std::map<std::string, Value>& cells, Lines& columns) {
    const auto add = [&](const std::string& heading, const Value& value) {
      if (value.null()) return;
      if (std::ranges::find(columns, heading) == columns.end()) columns.push_back(heading);
      cells.emplace(heading, value);
    };
    for (const Figure& entry : flow.figures()) {
      if (!entry.heading.empty()) add(std::string(entry.heading), entry.value);
    }
    if (const auto round_trip = flow.percentiles(Role::round_trip)) {
      add("RTT p50", round_trip->p50);
      add("RTT p99", round_trip->p99);
    }
  }

  void add_flows(const Protocol& protocol) {
    Table table{fmt::format("{} flows", protocol.label), {"From", "To", "Messages"}};
    std::vector<std::map<std::string, Value>> rows;
    std::uint64_t total = 0;
    for (const FlowSummary& flow : summary_.flows) {
      if (flow.protocol != &protocol || ++total > most_items_) continue;
      rows.push_back({{"From", flow.src().name}, {"To", flow.dst().name}, {"Messages", flow.messages}});
      add_figures(flow, rows.back(), table.columns);
    }
    for (auto& cells : rows) {
      Value::List& row = table.rows.emplace_back();
      for (const std::string& column : table.columns) row.push_back(cells[column]);
    }
    add_table(table, total);
  }

  const Summary& summary_;
  const Screen& screen_;
  SummaryLayout layout_;
  std::size_t most_items_;
  std::vector<Section> sections_;
};

}  // namespace

void write_summary(const Summary& summary, const Screen& screen, SummaryLayout layout, Text& out) {
  SummaryText(summary, screen, layout).write(out);
}

void write_short_summary(const Summary& summary, const Screen& screen, Text& out) {
  out << capture_line(summary);
  for (const Severity severity : {Severity::error, Severity::warning}) {
    const auto count =
        static_cast<std::uint64_t>(std::ranges::count(summary.findings, severity, &Finding::severity));
    if (count > 0) out << "; " << counted(count, severity_name(severity));
  }
  write_lines(verdict_lines(summary, screen), out << '\n');
}

}  // namespace fabscope::cli
