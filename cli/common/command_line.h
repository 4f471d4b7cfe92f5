#pragma once

#include <CLI/CLI.hpp>

#include "cli/common/output.h"
#include "dissectors/core/base/result.h"

namespace fabscope::cli {

/// Parses, then calls `check`. If the program is not to run, this has said why and gives its exit status.
template <typename Check>
tl::expected<void, ExitStatus> parse_command_line(CLI::App& app, int argc, const char* const* argv,
                                                  Check check) {
  Result<> checked;
  try {
    app.parse(argc, argv);
    checked = check();
  } catch (const CLI::Success& finished) {
    app.exit(finished);
    return tl::make_unexpected(ExitStatus::done);
  } catch (const CLI::ParseError& error) {
    checked = failure("{}; see '{} --help'", error.what(), app.get_name());
  }
  if (checked) return {};
  tell(checked.error());
  return tl::make_unexpected(ExitStatus::wrong_usage);
}

}  // namespace fabscope::cli
