#include <unistd.h>

#include "cli/common/out_of_memory.h"
#include "cli/fabdump/listing.h"
#include "cli/fabdump/run.h"

using namespace fabscope;
using namespace fabscope::cli;

namespace {

int program(int argc, char** argv) {
  auto options = parse_options(argc, argv);
  if (!options) return options.error();

  Output output(STDOUT_FILENO);
  Result<> listed;
  switch (options->task) {
    case Options::Task::analyze: return run(std::move(*options));
    case Options::Task::list_devices: listed = list_devices(output); break;
    case Options::Task::list_settings: list_settings(output); break;
    case Options::Task::explain:
      if (const auto explained = explain(options->explain, output); !explained) {
        tell(explained.error());
        return ExitStatus::wrong_usage;
      }
  }
  if (listed) listed = output.finish();
  if (!listed) tell(listed.error());
  return listed ? ExitStatus::done : ExitStatus::failed;
}

}  // namespace

int main(int argc, char** argv) { return run_guarded(program, argc, argv); }
