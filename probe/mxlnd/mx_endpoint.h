#pragma once

#include <bitset>
#include <deque>
#include <map>

#include "probe/mxlnd/rendezvous.h"

namespace fabscope::probe {

/// Frame sizes of Open-MX's default build, which both ends must share.
struct MxBuild {
  std::size_t fragment_size;
  std::size_t reply_size;

  /// Fails below 1500.
  static MxBuild for_mtu(std::size_t mtu);
};

struct MxConfig {
  std::uint8_t endpoint = 0;
  std::uint8_t partner_endpoint = 0;
  std::uint32_t session = 0;
  std::uint32_t key = 0;
  MxBuild build = {};
};

/// An MX endpoint with one partner: connects, numbers, acknowledges, resends, fragments and pulls as Open-MX
/// does. It does no I/O and reads no clock.
class MxEndpoint {
 public:
  class Application {
   public:
    virtual ~Application() = default;

    virtual void on_connected() = 0;
    virtual void on_message(const MxMessage& message) = 0;
    /// The message is buffered, or if it is a long one, pulled.
    virtual void on_sent(std::uint64_t match) = 0;
  };

  MxEndpoint(const MxConfig& config, Emit wire, Application& application);
  MxEndpoint(const MxEndpoint&) = delete;

  /// For the calls that follow.
  void set_time(Instant time) { time_ = time; }
  /// Sets the time, does what is due, and says when more will be.
  Instant tick(Instant time);
  void connect();
  void send(MxMessage message);
  void receive(const mxoe::Packet& packet);

  bool connected() const { return connected_; }
  std::uint64_t resends() const { return resends_ + pulls_.repeats(); }

 private:
  struct Outgoing {
    mxoe::Packet packet;
    Buffer bytes;
    Instant sent = {};
  };
  struct Incoming {
    mxoe::Packet packet;
    Buffer bytes;
    std::size_t missing;
    std::bitset<256> fragments = {};
  };

  void emit(mxoe::Packet packet);
  void request_connection();
  void answer_connect(const mxoe::Packet& request);
  void accept_connect_reply(const mxoe::Packet& reply);
  void forget_partner();
  void send_sequenced(mxoe::Packet packet, Buffer bytes);
  void transmit(Outgoing& outgoing);
  void acknowledge();
  void take_ack(std::uint16_t ack);
  void take_sequenced(const mxoe::Packet& packet);
  void deliver(Incoming incoming);

  MxConfig config_;
  Emit wire_;
  Application& application_;
  SendWindows send_windows_;
  Pulls pulls_;
  Instant time_;

  std::optional<std::uint32_t> partner_session_;
  std::uint16_t peer_index_ = mxoe::kNoPeerIndex;
  bool connected_ = false;
  std::optional<Instant> connect_sent_;

  std::int64_t oldest_unacked_ = 1;
  std::deque<Outgoing> unacked_;
  std::uint64_t resends_ = 0;

  std::int64_t expected_ = 1;
  std::map<std::int64_t, Incoming> out_of_order_;
  std::int64_t last_acked_ = 1;
  std::optional<Instant> ack_due_;
  std::uint32_t acks_sent_ = 0;
};

}  // namespace fabscope::probe
