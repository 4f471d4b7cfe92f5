#pragma once

#include <map>
#include <memory>

#include "dissectors/net/byte_run.h"
#include "dissectors/net/tcp/sequence_space.h"
#include "dissectors/net/tcp/tracker_state.h"

namespace fabscope::net {

/// Puts one direction's segments in order, and decides when a hole will stay one. Of overlapping bytes, those
/// delivered first stand.
class Reassembler {
 public:
  class Receiver {
   public:
    virtual ~Receiver() = default;
    virtual void on_bytes(Side side, const StreamBytes& bytes) = 0;
    virtual void on_gap(Side side, const StreamGap& gap) = 0;
    virtual void on_fin(Side side, PacketRef packet) = 0;
  };

  /// Begins at the offset `start`.
  Reassembler(TrackerState& state, TcpState& tcp, Side side, std::int64_t start, Receiver& receiver)
      : state_(state), tcp_(tcp), side_(side), receiver_(receiver), delivered_(start) {}

  void add(const Piece& piece);
  /// The receiver has acknowledged past delivered().
  void on_ack_past_hole() { watch_hole(); }
  /// After each segment of the connection, while the direction is behind a hole.
  void on_traffic();
  /// Delivers all that is acknowledged. Call it before passing on the other end's FIN, so that a reader sees
  /// who closed first even if the capture missed a packet.
  void catch_up();
  /// Delivers what waits behind holes, since nothing more will come.
  void flush();
  /// From here on no hole is waited for, since nobody wants the bytes.
  void mute() { muted_ = true; }
  void unmute() { muted_ = false; }
  /// Also drops what waits behind holes.
  void abandon();

  bool muted() const { return muted_; }
  bool finished() const { return finished_; }
  std::int64_t delivered() const { return delivered_; }

 private:
  struct Early {
    ByteRun run;
    std::size_t length = 0;
    PacketRef packet;
    bool fin = false;

    std::size_t memory() const { return 2 * sizeof *this + run.memory(); }
  };
  /// Made at the first hole.
  struct Backlog {
    explicit Backlog(Reassembler& owner);

    std::map<std::int64_t, Early> early;
    Share share;
    Timer timer;
    std::optional<Time> acknowledged_at;  ///< when the receiver acknowledged past the hole
    int segments_since = 0;
  };

  bool& behind_hole() const { return tcp_.ends[side_].behind_hole; }
  std::int64_t acknowledged() const { return tcp_.spaces[side_].acknowledged; }
  Backlog& backlog();
  void hold(const Piece& piece);
  void deliver(const Piece& piece);
  void drain();
  void watch_hole();
  void review_hole();
  void skip_hole();

  TrackerState& state_;
  TcpState& tcp_;
  Side side_;
  Receiver& receiver_;
  std::int64_t delivered_;
  PacketRef last_delivery_;
  std::unique_ptr<Backlog> backlog_;
  bool muted_ = false;
  bool finished_ = false;
};

}  // namespace fabscope::net
