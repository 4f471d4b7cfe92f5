#pragma once

#include <string>

#include "dissectors/rxd/wire.h"
#include "tests/support/scenario.h"

namespace fabscope::test {

/// An RXD exchange between A and B, written as words:
///
///     RTS CTS            the handshake; RTS/any names the wildcard address, RTS/ping is fabprobe's
///     M3  M3-5           one-packet messages by seq
///     M3/8 D4-9 d10      a message of 8 packets: full-size DATA, and the short last one
///     W3  R3/2  F3/1     a write, a read of 2 packets and a fetch with that num_segs
///     r0-1               DATA_READ
///     a4  a4/0           an ACK, with the window if it is not `window`
///     ICMP  ICMP/mtu     B's host refuses A's packet; a router finds it too big
///     <WORD  WORDx3      from B; three times
///     +20                20 ms pass
class Script : public Scenario {
 public:
  static constexpr const char* kA = "10.0.0.1:41000";
  static constexpr const char* kB = "10.0.0.2:20400";

  using Scenario::Scenario;

  Script& play(const std::string& words);
  /// Plays the words `rounds` times, after 1, 2, 4... ms, as RXD's timer does.
  Script& retry(const std::string& words, int rounds);

  std::uint8_t version = 2;
  std::uint32_t window = 128;

 private:
  void play_word(std::string word);
  void send(bool from_b, rxd::Packet packet, const Buffer& payload = {});
  void send_numbered(bool from_b, char kind, std::uint64_t seq, std::optional<std::uint64_t> argument);

  std::map<bool, std::uint64_t> transfer_start_;
};

}  // namespace fabscope::test
