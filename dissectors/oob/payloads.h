#pragma once

#include "dissectors/oob/unpacker.h"

/// A reader for each kind of payload. Each gives what it read up to the first item that does not fit.
namespace fabscope::oob {

// decode_launch.cpp
Callbacks read_callbacks(Unpacker& in, const Name& origin);
NodeList read_node_list(Unpacker& in);
DaemonExit read_daemon_exit(Unpacker& in);

// decode_ranks.cpp
Stdio read_stdio(Unpacker& in, bool to_mpirun);
/// Empty for a process-management message that is about something else.
std::optional<RankReports> read_states(Unpacker& in);
RankReports read_launch_report(Unpacker& in);
Help read_help(Unpacker& in);
Help read_log(Unpacker& in);

// decode_orders.cpp
Order read_command(Unpacker& in);
Order read_broadcast(Unpacker& in);

}  // namespace fabscope::oob
