#include "cli/fabdump/listing.h"

#include "capture/live.h"
#include "cli/common/layout.h"
#include "dissectors/registry.h"

namespace fabscope::cli {
namespace {

void write_paragraph(std::string_view text, std::size_t indent, Output& output) {
  for (const std::string& line : wrap(text, output.screen().columns, indent)) output.text() << line << '\n';
}

}  // namespace

Result<> list_devices(Output& output) {
  const auto devices = capture::list_devices();
  if (!devices) return tl::make_unexpected(devices.error());
  std::size_t number = 0;
  for (const capture::Device& device : *devices) {
    Text& out = output.text() << ++number << '.' << Escaped{device.name};
    if (!device.description.empty()) out << " (" << Escaped{device.description} << ')';
    out << " [" << (device.up ? "Up" : "Down") << (device.running ? ", Running" : "")
        << (device.loopback ? ", Loopback" : "") << ']';
    for (const std::string& address : device.addresses) out << ' ' << address;
    out << '\n';
  }
  return {};
}

void list_settings(Output& output) {
  for (const Protocol* protocol : protocols()) {
    for (const Setting* setting : protocol->settings) {
      Text& out = output.text() << protocol->name << '.' << setting->key << '='
                                << setting->text(setting->initial);
      for (const ValueName& choice : setting->choices) {
        out << (&choice == setting->choices.data() ? "  one of " : ", ") << choice.name;
      }
      out << '\n';
      write_paragraph(setting->help, 4, output);
    }
  }
}

Result<> explain(std::string_view id, Output& output) {
  if (const FindingKind* kind = find_finding(id)) {
    output.text() << output.screen().paint(Style::bold, kind->id) << " (" << severity_name(kind->severity)
                  << "): " << kind->title << "\n\n";
    write_paragraph(kind->meaning, 2, output);
    output.text() << "\nWhat to do\n\n";
    write_paragraph(kind->advice, 2, output);
    return {};
  }
  Table table{"", {"Finding", "Severity", "Meaning"}};
  for (const Protocol* protocol : protocols()) {
    if (id != "all" && id != protocol->name) continue;
    for (const FindingKind* kind : protocol->findings) {
      table.rows.push_back({kind->id, severity_name(kind->severity), kind->title});
    }
  }
  if (table.rows.empty()) return failure("no finding '{}'; '--explain all' lists them", id);
  for (const std::string& line : lay_out(table, output.screen().columns)) output.text() << line << '\n';
  return {};
}

}  // namespace fabscope::cli
