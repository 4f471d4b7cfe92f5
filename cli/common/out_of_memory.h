#pragma once

namespace fabscope::cli {

/// Runs `program`. If memory runs out, in any thread, that is a message and exit status 1, and what was
/// written to capture files is kept.
int run_guarded(int (*program)(int, char**), int argc, char** argv);

}  // namespace fabscope::cli
