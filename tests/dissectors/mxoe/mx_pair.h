#pragma once

#include <array>
#include <vector>

#include "dissectors/core/track/stream.h"
#include "dissectors/mxoe/wire.h"
#include "tests/support/scenario.h"

namespace fabscope::test {

constexpr Side kA = 0;
constexpr Side kB = 1;
using Frames = std::vector<Buffer>;
using Ids = std::vector<std::string>;

/// Two MX endpoints whose frames a test builds, and then shows to the capture or keeps from it.
class MxPair : public Scenario {
 public:
  static constexpr std::array kNames{"02:00:00:00:00:01/0", "02:00:00:00:00:02/0"};

  struct Host {
    std::uint64_t mac;
    std::uint32_t session;
    std::uint16_t next = 1;     ///< the number of its next message
    std::uint16_t expects = 1;  ///< what it acknowledges
    std::uint32_t acknum = 0;
    mxoe::Build build = mxoe::Build::standard;
    std::size_t fragment_size = 8192;
    ByteOrder order = ByteOrder::big;
  };

  using Scenario::Scenario;

  /// Fills in the session and the build.
  Buffer frame(Side from, mxoe::Packet packet) const;
  /// Also takes a sequence number, and acknowledges what the host expects.
  Buffer sequenced(Side from, mxoe::Packet packet);
  /// A TINY, a SMALL or the fragments of a MEDIUM.
  Frames message(Side from, std::uint64_t match, Bytes data);
  Frames message(Side from, std::size_t length = 8) { return message(from, 7, Buffer(length)); }
  Buffer request(Side from, std::uint32_t key) const;
  Buffer reply(Side from, std::uint8_t status = 0) const;
  Buffer liback(Side from);
  Buffer nack(Side from, mxoe::Nack reason, std::uint16_t seq) const;

  // A rendezvous from `owner`, in window 0.
  Buffer rndv(Side owner, std::uint64_t match, std::uint32_t length);
  Buffer pull(Side owner, std::uint32_t length) const;
  Frames replies(Side owner, Bytes data, std::size_t each = 4096) const;
  Buffer notify(Side owner, std::uint32_t length);

  /// Both CONNECT exchanges.
  void connect(std::uint32_t key = 0x1234);
  /// Returns the frames, for resending.
  Frames show(const Frames& frames);
  void resend(const Frames& frames, int rounds);
  /// `side` has everything so far, and will say so in its next frame.
  void receive(Side side) { hosts[side].expects = hosts[other(side)].next; }
  /// The same, with a LIBACK at once.
  void acknowledge(Side side);
  /// A new process on the same endpoint; both sides number from 1 again.
  void restart(Side side);
  std::string evidence(std::string_view id) const;

  std::array<Host, 2> hosts{Host{0x020000000001, 0xa0a1a2a3}, Host{0x020000000002, 0xb0b1b2b3}};
};

/// Bytes in which every offset looks different.
Buffer pattern(std::size_t length);

}  // namespace fabscope::test
