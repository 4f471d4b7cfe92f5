// Two model peers that keep MXLND's credit rules over a lossy MX, against the tracker.
#include <deque>
#include <random>

#include <gtest/gtest.h>

#include "dissectors/mxoe/decode.h"
#include "lnd_pair.h"

namespace fabscope::test {
namespace {

using mxlnd::Type;

struct LossRates {
  double before_tap = 0;
  double after_tap = 0;
  double capture_drop = 0;
};

class ModelPeers {
 public:
  ModelPeers(unsigned seed, LossRates rates) : random_(seed), rates_(rates) {
    const auto version = static_cast<std::uint16_t>(1 + seed % 3);
    const std::uint32_t depth = 7 + seed % 10;
    high_water_ = version < 3 ? 6 : depth - 2;
    lnd.set_both(version, depth);
    for (const Side side : {kA, kB}) {
      lnd.hosts[side].next = static_cast<std::uint16_t>(16384 - 10 - random_() % 30);
      lnd.hosts[side].fragment_size = 1452;
      lnd.nodes[side].order = chance(0.5) ? ByteOrder::big : ByteOrder::little;
      lnd.nodes[side].checksum = seed % 2 == 0 ? mxlnd::Checksum::signed_char : mxlnd::Checksum::none;
      peers[side].credits = depth;
    }
    lnd.handshake();
    lnd.acknowledge(kA);
  }

  /// Random traffic, then only what it takes until nothing is in flight.
  void run_until_quiet() {
    for (int step = 0; step < 120; ++step) {
      const Side side = random_() % 2;
      if (chance(0.3)) peers[side].queued += 1 + static_cast<int>(random_() % 4);
      if (chance(0.5)) consume(side);
      if (chance(0.6)) deliver(side);
      if (chance(0.2)) acknowledge(side);
      if (chance(0.02)) time_out();
      send_queued(side);
    }
    while (!peers[kA].unacknowledged.empty() || !peers[kB].unacknowledged.empty()) {
      for (const Side side : {kA, kB}) {
        while (!peers[side].wire.empty()) deliver(side);
        acknowledge(side);
      }
      for (const Side side : {kA, kB}) {
        while (!peers[side].wire.empty()) deliver(side);
      }
      time_out();
    }
  }

  struct Sent {
    std::uint16_t number;
    std::uint64_t match;
    Buffer bytes;
  };
  struct Arrived {
    std::set<int> fragments;
    std::size_t bytes = 0;
    bool whole = false;
    Type type = Type::unknown;
    std::uint8_t credits = 0;
  };
  struct Peer {
    std::uint32_t credits = 0;
    std::uint32_t owed = 0;
    int unconsumed = 0;  // EAGERs that LNet still holds
    int queued = 0;
    std::uint64_t sent = 0;
    std::deque<Sent> unacknowledged;
    std::deque<Buffer> wire;  // on its way to this peer
    std::map<std::uint16_t, Arrived> early;
  };

  LndPair lnd{{}, {}, {}};
  std::array<Peer, 2> peers;

 private:
  bool chance(double share) { return std::bernoulli_distribution(share)(random_); }

  void transmit(Side from, const Frames& frames) {
    for (const Buffer& frame : frames) {
      if (chance(rates_.before_tap)) continue;
      if (!chance(rates_.capture_drop)) lnd.feed(frame);
      if (!chance(rates_.after_tap)) peers[other(from)].wire.push_back(frame);
    }
  }
  void acknowledge(Side side) { transmit(side, {lnd.liback(side)}); }
  void consume(Side side) {
    peers[side].owed += static_cast<std::uint32_t>(std::exchange(peers[side].unconsumed, 0));
  }

  void send_queued(Side side) {
    Peer& peer = peers[side];
    while ((peer.queued > 0 || peer.owed >= high_water_) && peer.credits > (peer.owed > 0 ? 0U : 1U)) {
      const Type type = peer.queued > 0 ? Type::eager : Type::noop;
      peer.queued = std::max(peer.queued - 1, 0);
      --peer.credits;
      mxlnd::Packet packet =
          lnd.packet(side, type, static_cast<std::uint8_t>(std::exchange(peer.owed, 0)), ++peer.sent);
      const Buffer data(chance(0.2) ? random_() % 3900 : random_() % 20, 0x9a);
      packet.payload = Payload::whole(data);
      const Sent& sent = peer.unacknowledged.emplace_back(
          Sent{lnd.hosts[side].next, packet.match.bits(), LndPair::bytes_of(packet)});
      transmit(side, lnd.message(side, sent.match, sent.bytes));
    }
  }

  void time_out() {
    lnd.wait(500ms);
    for (const Side side : {kA, kB}) {
      if (peers[side].unacknowledged.empty()) continue;
      lnd.hosts[side].next = peers[side].unacknowledged.front().number;
      for (const Sent& sent : peers[side].unacknowledged)
        transmit(side, lnd.message(side, sent.match, sent.bytes));
    }
  }

  void deliver(Side side) {
    Peer& peer = peers[side];
    if (peer.wire.empty()) return;
    const Buffer frame = std::move(peer.wire.front());
    peer.wire.pop_front();
    const mxoe::Packet packet = mxoe::decode(Payload::whole(frame).from(14));
    while (!peer.unacknowledged.empty() &&
           mxoe::Numbers::distance(peer.unacknowledged.front().number, packet.ack) > 0) {
      peer.unacknowledged.pop_front();
    }
    std::uint16_t& expects = lnd.hosts[side].expects;
    if (packet.type == mxoe::Type::truc || mxoe::Numbers::distance(expects, packet.seq) < 0) return;

    Arrived& arrived = peer.early[packet.seq];
    if (arrived.fragments.insert(packet.fragment).second) arrived.bytes += packet.payload.length;
    if (packet.fragment == 0) arrived.credits = packet.payload.captured[7];
    arrived.type = mxlnd::Match::of(packet.match).type;
    arrived.whole = arrived.bytes == packet.length;
    while (peer.early.contains(expects) && peer.early[expects].whole) {
      const Arrived next = peer.early.extract(expects).mapped();
      expects = static_cast<std::uint16_t>((expects + 1) % 16384);
      peer.credits += next.credits;
      if (next.type == Type::noop) {
        ++peer.owed;
      } else {
        ++peer.unconsumed;
      }
    }
  }

  std::mt19937 random_;
  LossRates rates_;
  std::uint32_t high_water_ = 0;
};

TEST(MxlndModel, TheBalanceEqualsTheModelsWheneverNothingIsInFlight) {
  int wrapped = 0;
  for (unsigned seed = 0; seed < 60; ++seed) {
    ModelPeers model(seed, {.before_tap = seed % 4 * 0.04, .after_tap = seed / 4 % 4 * 0.04});
    for (int round = 0; round < 8; ++round) {
      model.run_until_quiet();
      for (const Side side : {kA, kB}) {
        ASSERT_EQ(model.lnd.credits(side), std::to_string(model.peers[side].credits)) << seed << '/' << round;
      }
    }
    auto types = model.lnd.finish().types("mxlnd");
    EXPECT_EQ(types["EAGER"] + types["NOOP"], model.peers[kA].sent + model.peers[kB].sent) << seed;
    for (const char* id :
         {"mxlnd.credit_violation", "mxlnd.bad_checksum", "mxlnd.malformed", "capture.gap"}) {
      EXPECT_FALSE(model.lnd.finding(id)) << seed << ' ' << id;
    }
    wrapped += model.lnd.hosts[kA].next < 8192 && model.lnd.hosts[kB].next < 8192 ? 1 : 0;
  }
  EXPECT_GE(wrapped, 50);
}

TEST(MxlndModel, ALossyCaptureGivesNoBalanceRatherThanAWrongOne) {
  int unknown = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    ModelPeers model(seed, {.after_tap = 0.03, .capture_drop = 0.02});
    for (int round = 0; round < 4; ++round) model.run_until_quiet();
    // Only an acknowledgement that the capture holds can show what it lacks.
    for (const Side side : {kA, kB}) model.lnd.feed(model.lnd.liback(side));
    model.lnd.finish();
    EXPECT_FALSE(model.lnd.finding("mxlnd.credit_violation")) << seed;
    if (model.lnd.credits(kA) == "-") {
      EXPECT_TRUE(model.lnd.finding("capture.gap")) << seed;
      ++unknown;
    } else {
      EXPECT_EQ(model.lnd.credits(kA), std::to_string(model.peers[kA].credits)) << seed;
    }
  }
  EXPECT_GE(unknown, 20);
}

}  // namespace
}  // namespace fabscope::test
