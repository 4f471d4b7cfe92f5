#include <fmt/ranges.h>

#include "cli/common/json.h"
#include "cli/common/progress_bar.h"
#include "cli/fabprobe/commands.h"

namespace fabscope::cli {

Result<> selftest_command(const ProbeOptions& options, const probe::StopFlag& stop, Output& output) {
  ProgressBar bar;
  const auto trials =
      probe::selftest(options.selftest, stop, [&](double share) { bar.show(share, "of the trials"); });
  bar.erase();
  if (!trials) return tl::make_unexpected(trials.error());

  Table table{{}, {"protocol", "fault", "result", "counted", "findings"}};
  Value::List objects;
  Lines failures;
  for (const probe::Trial& trial : *trials) {
    const std::string_view fault = probe::fault_name(trial.fault);
    table.rows.push_back({trial.protocol, fault, trial.outcome ? "ok" : "FAILED", trial.counted,
                          fmt::format("{}", fmt::join(trial.findings, " "))});
    objects.emplace_back(
        Value::Object{{"protocol", trial.protocol},
                      {"fault", fault},
                      {"counted", trial.counted},
                      {"findings", Value::List(trial.findings.begin(), trial.findings.end())},
                      {"error", trial.outcome ? Value() : Value(trial.outcome.error())}});
    if (!trial.outcome)
      failures.push_back(fmt::format("{} {}: {}", trial.protocol, fault, trial.outcome.error()));
  }
  if (options.json) {
    output.text() << to_json(Value::Object{{"trials", std::move(objects)}}) << '\n';
  } else {
    print_table(table, output);
    for (const std::string& line : failures) output.text() << output.screen().paint(Style::red, line) << '\n';
    output.text() << trials->size() - failures.size() << " passed, " << failures.size() << " failed\n";
  }
  if (!failures.empty()) return failure("the selftest failed; --keep FOLDER saves its captures");
  return {};
}

}  // namespace fabscope::cli
