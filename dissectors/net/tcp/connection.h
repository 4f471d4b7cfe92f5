#pragma once

#include <memory>

#include "dissectors/core/track/flow_table.h"
#include "dissectors/net/parse.h"
#include "dissectors/net/tcp/detector.h"
#include "dissectors/net/tcp/loss_watch.h"
#include "dissectors/net/tcp/stall_watch.h"

namespace fabscope::net {

/// TCP (RFC 9293) as an observer sees it: the handshake, acknowledgements, windows, resends and the close.
/// Every connection has one, whatever it carries.
class TcpConnection {
 public:
  /// Side 0 is `a`. `forced` is the tracker that --decode-as names, or null.
  TcpConnection(TrackerState& state, std::uint64_t id, const Endpoint& a, const Endpoint& b, PacketRef first,
                Tracker* forced);
  TcpConnection(const TcpConnection&) = delete;
  TcpConnection& operator=(const TcpConnection&) = delete;
  ~TcpConnection();

  /// False if the segment is of a later connection between the same ports.
  bool owns(const Parsed& segment) const;
  void on_segment(const Parsed& segment);
  void on_unreachable(const Unreachable& error);
  /// The input has ended.
  void finish();
  /// Finishes, ends its waits, and detaches the reader.
  void forget();
  void drop_undetected();

  bool is_read() const { return tcp_.reader != nullptr; }
  /// Nobody reads it and it has ended, so a stray late segment can do no harm.
  bool disposable() const { return over_ && tcp_.reader == nullptr; }
  EvictionRank eviction_rank() const;

 private:
  /// A direction has these from its first resend, hole or closed window.
  struct Watches {
    Watches(TrackerState& state, const TcpState& tcp, Side side)
        : stall(state, tcp, side), loss(state, tcp, side) {}

    StallWatch stall;
    LossWatch loss;
  };
  /// The TTL with which an end's segments arrive.
  struct Ttl {
    std::uint8_t value = 0;
    bool varies = false;
  };

  Side side_of(const Endpoint& src) const { return src == tcp_.ends[0].endpoint ? 0 : 1; }
  Watches& watches(Side side);
  Detector* detector();
  void release_detector();
  void flush();

  void start(Side side, std::uint32_t base, bool from_start);
  void on_syn(Side side, const Parsed& segment);
  void on_reset(Side side, const Parsed& segment);
  void check_reset_origin(Side side, const Parsed& segment);
  void on_window(Side side, const Parsed& segment);
  void on_ack(Side sender, const Parsed& segment);
  void on_data(Side side, const Parsed& segment);
  void on_new_bytes(Side side, const Piece& piece, std::uint16_t ip_id);
  bool on_old_bytes(Side side, const Piece& piece, std::uint16_t ip_id);
  void announce(ConnectEvent::Step step, PacketRef packet, const Unreachable* error = nullptr);
  void tell(StreamEvent::Kind kind, Side side, PacketRef packet) const;

  TrackerState& state_;
  std::unique_ptr<Detector> detector_;
  std::array<std::unique_ptr<Watches>, 2> watches_;
  Time detect_from_ = Time::min();
  std::array<Ttl, 2> ttls_;
  std::array<bool, 2> sent_fin_{};
  bool dialing_ = false;
  bool over_ = false;
  std::uint8_t pauses_ = 0;
  std::uint32_t syns_ = 0;
  TcpState tcp_;
  Tracker* forced_;
};

}  // namespace fabscope::net
