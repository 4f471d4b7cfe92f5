// The kernel's tables of this network namespace. Reading them needs no rights and touches no socket.
#pragma once

#include <string>
#include <vector>

#include "dissectors/core/base/result.h"
#include "dissectors/core/report/hosts/host_snapshot.h"

namespace fabscope::capture {

/// UDP sockets and TCP connections, each with its reading in `last`.
Result<std::vector<hosts::Socket>> list_sockets();

struct Neighbour {
  std::string address;
  unsigned interface = 0;
  bool failed = false;  ///< it has been asked for and has not answered
};

/// The hosts that were lately talked to directly, without routers.
Result<std::vector<Neighbour>> list_neighbours();

}  // namespace fabscope::capture
