#pragma once

#include "dissectors/mxlnd/wire.h"
#include "probe/base/generator.h"
#include "probe/mxlnd/mx_endpoint.h"

namespace fabscope::probe {

struct NodeConfig {
  MxConfig mx;
  lnet::Nid nid = {};
  lnet::Nid peer_nid = {};
  std::uint64_t incarnation = 0;
  std::uint16_t version = 3;
  std::uint32_t queue_depth = mxlnd::kDefaultDepth;
  bool checksum = false;
};

constexpr std::size_t longest_eager(std::uint16_t version) {
  return mxlnd::kDefaultEagerSize - mxlnd::header_length(version) - lnet::kHeaderLength;
}

/// An LNet node with one MXLND peer: the handshake, credits, and the choice between EAGER and a bulk
/// transfer. It does no I/O and reads no clock.
class Node final : private MxEndpoint::Application {
 public:
  /// What LNet would hand to Lustre.
  class Service {
   public:
    virtual ~Service() = default;

    /// Gives the number of bytes accepted, which goes into the ACK if one is wanted.
    virtual std::size_t on_put(const lnet::Header& put, Bytes payload) = 0;
    virtual Bytes on_get(const lnet::Header& get) = 0;
    /// An ACK, or a REPLY with its payload.
    virtual void on_answer(const lnet::Header& answer, Bytes payload) = 0;
  };

  Node(const NodeConfig& config, Emit wire, Service& service);

  MxEndpoint& mx() { return mx_; }
  /// A PUT or a GET; connects first if need be. The payload is copied.
  void send(lnet::Header header, Bytes payload = {});
  /// While set, no message hands a credit back.
  void withhold_credits(bool withhold);
  void send_bye();

  /// Why no message gets through; empty if MX and MXLND see no reason.
  std::string stall_reason() const;
  Counters counters() const { return {sent_, mx_.resends()}; }

 private:
  enum class State : std::uint8_t { idle, requesting, accepting, ready };
  struct Queued {
    mxlnd::Match match;
    lnet::Header lnet;
    Buffer payload;
  };

  void on_connected() override;
  void on_message(const MxMessage& message) override;
  void on_sent(std::uint64_t match) override;

  void answer_request(const mxlnd::Packet& request, std::size_t length);
  void take(const mxlnd::Packet& packet);
  void take_lnet(const lnet::Header& header, Bytes payload);
  void queue(lnet::Header header, Bytes payload);
  void flush();
  std::uint32_t returnable() const { return withholding_ ? 0 : owed_; }
  void transmit(mxlnd::Packet packet);
  void remember(std::map<std::uint64_t, lnet::Header>& open, std::uint64_t cookie,
                const lnet::Header& header);

  NodeConfig config_;
  Service& service_;
  MxEndpoint mx_;
  State state_ = State::idle;
  std::uint64_t next_cookie_ = 1;
  std::uint64_t peer_incarnation_ = 0;
  std::uint32_t credits_;
  std::uint32_t owed_ = 0;
  bool withholding_ = false;
  std::deque<Queued> queue_;
  // Open transfers, by cookie.
  std::map<std::uint64_t, Buffer> unsent_puts_;
  std::map<std::uint64_t, lnet::Header> awaited_puts_;
  std::map<std::uint64_t, lnet::Header> awaited_gets_;
  decltype(Counters::sent) sent_;
};

}  // namespace fabscope::probe
