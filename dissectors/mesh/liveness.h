#pragma once

#include "dissectors/mesh/beat_interval.h"
#include "dissectors/mesh/link_context.h"
#include "dissectors/net/framer.h"

namespace fabscope::mesh {

/// Whether both ends of a link are alive: their beats, their silences, loss in one direction, and why the
/// link was closed.
class Liveness {
 public:
  /// What one end has shown of itself.
  struct Sender {
    bool beating = false;           ///< it has sent a beat on this link
    bool beats_unbroken = false;    ///< the capture missed none since `last_beat`
    bool silence_reported = false;  ///< a wait covers the silence since `last_frame`
    bool timed_out = false;         ///< its present silence has lasted dead_ms
    PacketRef last_frame;
    PacketRef last_beat;  ///< or the point up to which beats may have been missed
    std::uint32_t reports_since_beat = 0;
    std::uint64_t term = 0;
    Mask up = 0;
    BeatInterval beat_interval;
    Duration longest_silence{};
    std::uint64_t resends = 0;
    std::uint32_t needless_resends = 0;  ///< since the other end's resends were last answered
    PacketRef fatal_frame;               ///< the last frame whose defect makes its receiver close the link
    WaitId silence = 0;
    WaitId no_beats = 0;
  };

  explicit Liveness(LinkContext& link) : link_(link) {}

  void on_bytes(Side side);
  void on_join(Side side, PacketRef packet) { senders_[side].last_frame = senders_[side].last_beat = packet; }
  void on_frame(Side side, const Decoded& frame, const net::Framed& framed, Readings& readings);
  void on_fatal_frame(Side side, PacketRef packet) { senders_[side].fatal_frame = packet; }
  void on_resend(const StreamEvent& event);
  void on_answered(Side side);
  /// The link was working when it closed.
  void on_close(const Close& close);
  /// Looks for silence and one-way loss on an open link.
  void review();
  /// Reports a close that no silence explained, once it can be told whether the fleet went on.
  void review_close();
  /// The same without waiting any longer.
  void finish();
  void end();

  const Sender& sender(Side side) const { return senders_[side]; }
  bool waiting() const;

 private:
  void note_pause(Side side, Type type, const net::Framed& framed, PacketRef previous);
  void note_beat(Side side, const Beat& beat, PacketRef packet, Readings& readings);
  bool review_one_way_loss(Side side);
  void review_silence(Side side);
  void report_silence(Side side, const FindingKind& cause);

  LinkContext& link_;
  std::array<Sender, 2> senders_;
  bool one_way_loss_ = false;  // which explains both ends' silence, and the close
  std::optional<Close> unexplained_close_;
};

}  // namespace fabscope::mesh
