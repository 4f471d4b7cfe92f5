#pragma once

#include <array>
#include <optional>
#include <string>

#include "dissectors/mxlnd/context.h"

namespace fabscope::mxlnd {

/// Whether two peers are connected, as which incarnations, and if not, why.
class Handshake {
 public:
  /// What a message with a header means for the connection.
  enum class Effect : std::uint8_t {
    none,     ///< part of a handshake that is still going on, or dropped by its receiver
    belongs,  ///< to the current connection
    joins,    ///< the first of a connection whose handshake was not seen
    opens,
    closes,
  };

  explicit Handshake(PeerContext& context);

  /// A valid message whose NIDs and incarnations were captured.
  Effect on_message(Side sender, const Packet& message, PacketRef packet) {
    const Peer& own = peers_[sender];
    if (!is_handshake(message.match.type) && running_ && message.src_stamp == own.incarnation &&
        message.dst_stamp == peers_[other(sender)].incarnation && message.version == own.version &&
        (message.checksum == own.convention || !shows_convention(message.checksum))) [[likely]] {
      if (++messages_ == kMinUsefulMessages) end_loop();
      return Effect::belongs;
    }
    return on_state_change(sender, message, packet);
  }
  void on_refusal(Side sender, std::uint8_t error, PacketRef packet);
  void on_bye(Side sender, PacketRef packet);
  void on_missed(Side sender, std::uint64_t count);
  void on_acknowledged(Side sender);
  /// `side` began the MX CONNECT that comes before its CONN_ACK.
  void on_reverse_connect(Side side);
  /// The capture may have missed a handshake.
  void on_gap() { handshake_seen_ = false; }
  /// Stops waiting for answers to CONN_REQs.
  void drop_requests();
  void on_reset();
  void finish();

  void report(Report& report) const;
  /// A CONN_REQ that MX has acknowledged and that is not answered yet, as a clause; empty if there is none.
  std::string unanswered_text() const;
  bool in_progress() const { return peers_[0].request || peers_[1].request; }
  bool waiting() const { return peers_[0].wait != 0 || peers_[1].wait != 0; }
  std::uint64_t connections() const { return connections_; }

 private:
  /// A connection that carried fewer messages counts towards a reconnect loop.
  static constexpr std::uint64_t kMinUsefulMessages = 32;

  struct Request {
    PacketRef packet;
    Packet message;  // without its bytes
    Endpoint target;
    std::optional<Time> acknowledged = {};
    bool reverse_connect = false;
  };
  struct Peer {
    std::uint64_t incarnation = 0;
    std::uint16_t version = 0;
    Checksum convention = Checksum::none;
    bool sent_bye = false;
    std::optional<Request> request;
    WaitId wait = 0;
  };
  struct Diagnosis {
    const FindingKind& cause;
    std::string why;
    bool certain;
  };
  /// A handshake of which the capture holds one message only, so that the parameters cannot be compared.
  struct HalfHandshake {
    PacketRef packet;
    Side sender;
    Side responder;
    std::uint32_t queue_depth;
    std::uint32_t eager_size;
    bool answered;
    std::uint64_t messages;  // the value of messages_ then
  };

  Effect on_state_change(Side sender, const Packet& message, PacketRef packet);
  void on_request(Side sender, const Packet& message, PacketRef packet);
  Effect on_answer(Side sender, const Packet& message, PacketRef packet);
  Effect on_traffic(Side sender, const Packet& message, PacketRef packet);
  bool agree(Side sender, const Packet& asked, const Packet& answered, PacketRef packet);
  void learn_incarnation(Side side, std::uint64_t stamp, PacketRef packet);
  void learn_convention(Side sender, const Packet& message, PacketRef packet);
  void raise_versions(Side sender, std::uint16_t own, std::uint16_t peers, PacketRef packet);
  void note_half(Side sender, const Packet& message, PacketRef packet);
  void count_connection(Side requester, PacketRef packet);
  void end_loop();
  Diagnosis diagnose(const Request& request) const;
  void note_unanswered(Time now, bool final);

  PeerContext& context_;
  std::array<Peer, 2> peers_;
  std::optional<HalfHandshake> half_;
  bool running_ = false;            // messages of a connection have been seen or are expected
  bool handshake_seen_ = false;     // its handshake was seen, and nothing was missed since
  bool simultaneous_open_ = false;  // both sides asked at once, and one answer is still to come
  std::uint64_t connections_ = 0;
  std::uint64_t messages_ = 0;  // since the last handshake
  std::optional<Time> last_opened_;
  std::uint32_t reconnects_ = 0;
  PacketRef first_reconnect_;
  Timer timer_;
};

}  // namespace fabscope::mxlnd
