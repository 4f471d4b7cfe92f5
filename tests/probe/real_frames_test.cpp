// Puts fabprobe's MXLND peer in the place of each node of a real capture. It is fed the other node's frames
// and asked for the same PUTs and GETs, and must send the recorded bytes.
#include <deque>

#include <gtest/gtest.h>

#include "capture/files.h"
#include "dissectors/mxlnd/decode.h"
#include "dissectors/mxoe/decode.h"
#include "dissectors/mxoe/encode.h"
#include "probe/mxlnd/node.h"
#include "tests/support/scenario.h"

namespace fabscope::probe {
namespace {

struct Recording {
  const char* sample;
  std::size_t mtu;
  /// For the client and the server: how many frames come before its threads race, so that their order is
  /// chance.
  std::array<std::size_t, 2> frames = {SIZE_MAX, SIZE_MAX};
};

struct RecordedFrame {
  std::size_t number;
  int node;
  std::size_t captured;
  Buffer bytes;  ///< behind the ethertype, with zeros for what the capture cut

  mxoe::Packet packet() const { return mxoe::decode(Payload::whole(bytes)); }
};

std::vector<RecordedFrame> read_frames(const Recording& recording, int node) {
  constexpr std::size_t kEthernetHeader = 14;
  constexpr std::size_t kLastOfSourceMac = 11;
  const auto source = capture::open_files({test::sample_path(recording.sample)}).value();
  const std::size_t wanted = recording.frames[node == 1 ? 0 : 1];
  std::vector<RecordedFrame> frames;
  capture::for_each_frame(*source, [&](const Frame& frame) {
    if (frames.size() == wanted) return;
    const Payload body = frame.data.from(kEthernetHeader);
    frames.push_back({frames.size() + 1,
                      frame.data.captured[kLastOfSourceMac],
                      body.captured.size(),
                      {body.captured.begin(), body.captured.end()}});
    frames.back().bytes.resize(body.length);
  });
  return frames;
}

/// In hex, without the checksum field that Open-MX leaves stale, and without bulk data.
std::string comparable(Buffer bytes, std::size_t captured) {
  const mxoe::Packet packet = mxoe::decode(Payload::whole(bytes));
  const std::size_t length = bytes.size();
  if (mxoe::is_message(packet.type)) {
    const std::size_t checksum = packet.type == mxoe::Type::medium ? 30 : 8;
    bytes[checksum] = bytes[checksum + 1] = 0;
  }
  if (packet.type == mxoe::Type::pull_reply || mxlnd::is_bulk(mxlnd::Match::of(packet.match).type)) {
    captured = std::min(captured, length - packet.payload.length);
  }
  std::string hex = fmt::format("{} of {} bytes:", mxoe::type_name(packet.type), length);
  for (const std::uint8_t byte : Bytes(bytes).first(std::min(captured, length)))
    hex += fmt::format(" {:02x}", byte);
  return hex;
}

class Replayer final : private Node::Service {
 public:
  Replayer(const Recording& recording, int node) : frames_(read_frames(recording, node)), self_(node) {
    NodeConfig config{.mx = {.key = mxlnd::kMagic, .build = MxBuild::for_mtu(recording.mtu)}};
    for (const RecordedFrame& frame : frames_) {
      if (frame.node == self_) learn(frame.packet(), config);
    }
    node_.emplace(
        config, [this](const mxoe::Packet& packet) { mxoe::encode(packet, sent_.emplace_back()); },
        static_cast<Node::Service&>(*this));
  }

  void replay() {
    ASSERT_GT(frames_.size(), 20U);
    for (const RecordedFrame& frame : frames_) {
      if (frame.node != self_) {
        arrived_.push_back(&frame);
        continue;
      }
      prompt(frame.packet());
      ASSERT_FALSE(sent_.empty()) << "frame " << frame.number;
      ASSERT_EQ(comparable(sent_.front(), frame.captured), comparable(frame.bytes, frame.captured))
          << "frame " << frame.number;
      sent_.pop_front();
    }
  }

 private:
  struct Sent {
    lnet::Header header;
    Buffer payload;
  };

  /// Takes from the recording only what a real node chooses freely: its names, and what Lustre asked of it.
  void learn(const mxoe::Packet& packet, NodeConfig& config) {
    if (packet.type == mxoe::Type::connect && !packet.is_reply) {
      config.mx.endpoint = packet.src_endpoint;
      config.mx.partner_endpoint = packet.dst_endpoint;
      config.mx.session = packet.session;
    }
    if (!mxoe::is_message(packet.type) || !mxlnd::Match::of(packet.match).has_header()) return;
    if (packet.fragment == 0) message_.clear();
    message_.insert(message_.end(), packet.payload.captured.begin(), packet.payload.captured.end());
    if (message_.size() < packet.length) return;

    const mxlnd::Packet message = mxlnd::decode(packet.match, Payload::whole(message_));
    config.nid = message.src;
    config.peer_nid = message.dst;
    config.incarnation = message.src_stamp;
    config.version = message.version;
    config.checksum = message.checksum != mxlnd::Checksum::none;
    if (!mxlnd::has_lnet_header(message.match.type) || message.lnet.type == lnet::Type::ack) return;
    Sent sent{message.lnet, {message.payload.captured.begin(), message.payload.captured.end()}};
    sent.payload.resize(message.lnet.payload_length);
    (message.lnet.type == lnet::Type::reply ? replies_ : requests_).push_back(sent);
  }

  /// Gives the node what the real one had been given when it sent this.
  void prompt(const mxoe::Packet& expected) {
    const bool acknowledges = mxoe::is_sequenced(expected.type) || expected.type == mxoe::Type::truc;
    for (; sent_.empty() && !arrived_.empty(); arrived_.pop_front()) {
      const mxoe::Packet packet = arrived_.front()->packet();
      if (acknowledges && mxoe::is_sequenced(packet.type) && packet.seq >= expected.ack) break;
      if (expected.type == mxoe::Type::truc && packet.type == mxoe::Type::pull_reply) break;
      node_->mx().receive(packet);
    }
    if (!sent_.empty()) return;
    if (expected.type == mxoe::Type::truc) {
      node_->mx().tick(clock_ += 16ms);
    } else if (!requests_.empty()) {
      node_->send(requests_.front().header, requests_.front().payload);
      requests_.pop_front();
    }
  }

  std::size_t on_put(const lnet::Header& /*put*/, Bytes payload) override { return payload.size(); }
  void on_answer(const lnet::Header& /*answer*/, Bytes /*payload*/) override {}
  Bytes on_get(const lnet::Header& get) override {
    const auto reply =
        std::ranges::find(replies_, get.handle, [](const Sent& sent) { return sent.header.handle; });
    if (reply != replies_.end()) return reply->payload;
    bulk_.resize(get.length);
    return bulk_;
  }

  std::vector<RecordedFrame> frames_;
  int self_;
  Buffer message_;
  Buffer bulk_;
  std::deque<Sent> requests_;
  std::deque<Sent> replies_;
  std::deque<const RecordedFrame*> arrived_;
  std::deque<Buffer> sent_;
  Instant clock_;
  std::optional<Node> node_;
};

class RealFrames : public testing::TestWithParam<Recording> {};

TEST_P(RealFrames, AreWhatTheClientSends) { Replayer(GetParam(), 1).replay(); }
TEST_P(RealFrames, AreWhatTheServerSends) { Replayer(GetParam(), 2).replay(); }

INSTANTIATE_TEST_SUITE_P(Mxlnd, RealFrames,
                         testing::Values(Recording{"mxlnd/v1-eager-noop.pcap", 9000},
                                         Recording{"mxlnd/v2-cksum.pcap", 9000, {44, 24}},
                                         Recording{"probe/v3-bulk-headers.pcap", 9000},
                                         Recording{"probe/v3-mtu1500-headers.pcap", 1500}));

}  // namespace
}  // namespace fabscope::probe
