#pragma once

#include "dissectors/net/tcp/detection_buffer.h"
#include "dissectors/net/tcp/reassembler.h"

namespace fabscope::net {

/// Finds the protocol of a connection, and then feeds its reader. A connection has one only while a protocol
/// may want its bytes.
///
/// One seen from its start is settled by its first bytes. One joined later is searched for a while, and then
/// only now and again.
class Detector final : private Reassembler::Receiver {
 public:
  enum class Outcome : std::uint8_t {
    undecided,
    followed,  ///< a tracker was given the connection
    paused,    ///< nothing was found so far; another Detector may try later
    foreign,   ///< no protocol knows the first bytes of either direction
  };

  /// `resumed` begins at the next new byte, and not at the first. A `forced` tracker is not asked whether it
  /// knows the bytes.
  Detector(TrackerState& state, TcpState& tcp, Tracker* forced, bool resumed);

  Reassembler& direction(Side side) { return directions_[side]; }
  Outcome outcome() const { return outcome_; }
  /// Frees the bytes that were held for a reader yet to be found.
  void drop_undetected();

 private:
  void on_bytes(Side side, const StreamBytes& bytes) override;
  void on_gap(Side side, const StreamGap& gap) override;
  void on_fin(Side side, PacketRef packet) override;

  void detect(Side side, const StreamBytes& bytes);
  void hand_to(Tracker& tracker);
  void limit_undetected();
  void give_up(Outcome outcome);

  TrackerState& state_;
  TcpState& tcp_;
  Tracker* forced_;
  std::array<Reassembler, 2> directions_;
  std::unique_ptr<DetectionBuffer> undetected_;
  std::array<bool, 2> unbroken_{true, true};  // no byte has been skipped
  Outcome outcome_ = Outcome::undecided;
};

}  // namespace fabscope::net
