// What the client and the server agree on.
//
// A send's completion means acknowledged, not received. So the server answers every message, write and atomic
// once it has checked it: with the same bytes in a ping-pong of messages, and otherwise with a PayloadCheck.
#pragma once

#include "probe/base/generator.h"

namespace fabscope::probe {

/// In the order of the generator's `operations`.
enum class RxdOperation : std::uint8_t { msg, tagged, write, read, atomic };

enum class PayloadCheck : std::uint8_t { intact, corrupt };

constexpr std::uint64_t kProbeTag = 0xfab5c09e;
/// What an atomic sum finds in every byte of its target.
constexpr std::uint8_t kAtomicBase = 1;

/// The CQ data of a write or atomic, which tells the server its kind and size. Four bytes is all that some
/// devices carry.
struct CqData {
  bool atomic;
  std::size_t size;

  std::uint64_t data() const { return size << 1 | (atomic ? 1U : 0U); }
  static CqData of(std::uint64_t data) { return {(data & 1) != 0, data >> 1}; }
};

std::unique_ptr<Client> make_rxd_client(const Plan& plan, std::span<RemoteServer> servers);
std::unique_ptr<Server> make_rxd_server(const Plan& plan, const Control& client);

}  // namespace fabscope::probe
