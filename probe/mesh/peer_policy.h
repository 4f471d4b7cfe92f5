// Where fleet members listen, and so where a server may connect when a client names its fleet.
#pragma once

#include "probe/base/socket.h"

namespace fabscope::probe {

constexpr std::uint16_t kFirstMeshPort = 47601;
constexpr std::uint16_t kLastMeshPort = 47999;

/// Listens on a free one of those ports. May fail().
Socket listen_as_member(const Address& host);

/// Fails unless `member` can belong to the run of the client at `client`, which called this host at `server`.
void check_member_address(const Address& member, const Address& client, const Address& server);

}  // namespace fabscope::probe
