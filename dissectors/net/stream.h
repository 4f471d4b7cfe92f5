#pragma once

#include <map>
#include <memory>

#include "dissectors/core/track/flow_table.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/net/detection_buffer.h"
#include "dissectors/net/parse.h"

namespace fabscope::net {

/// What all connections share.
struct TrackerState {
  Publisher& out;
  std::vector<Tracker*> trackers;
  Budget reordered;
  Budget undetected;
  std::size_t search_budget;  ///< bytes that may still be searched beyond each connection's own allowance
};

/// One TCP connection: puts each direction in order, finds the protocol, and feeds its reader.
class Stream {
 public:
  /// Side 0 is `a`. A `forced` tracker is not asked whether it knows the bytes.
  Stream(TrackerState& state, std::uint64_t id, const Endpoint& a, const Endpoint& b, PacketRef first,
         Tracker* forced);
  ~Stream();

  /// False if the segment is of a later connection between the same ports.
  bool owns(const Parsed& segment) const;
  void on_segment(const Parsed& segment);
  void on_unreachable(const Unreachable& error);
  /// Delivers what waits behind holes, since nothing more will come.
  void flush();
  /// Flushes, and takes leave of the reader.
  void forget();
  void drop_undetected();

  /// Nobody reads it and it has ended, so a stray late segment can do no harm.
  bool disposable() const { return over_ && connection_.reader == nullptr; }
  EvictionRank eviction_rank() const;
  bool followed() const { return followed_; }

 private:
  /// A segment's place in its direction, counted from the first byte seen.
  struct Piece {
    std::int64_t offset;
    Payload data;
    Extents extents;
    PacketRef packet;
    bool fin;

    std::int64_t end() const { return offset + static_cast<std::int64_t>(data.length) + (fin ? 1 : 0); }
  };
  struct Early {
    ByteRun run;
    std::size_t length = 0;
    PacketRef packet;
    bool fin = false;

    std::size_t memory() const { return 2 * sizeof *this + run.memory(); }
  };
  /// Made at a direction's first hole.
  struct Backlog {
    Backlog(Stream& stream, Side side);

    std::map<std::int64_t, Early> early;
    Share share;
    Timer timer;
    std::optional<Time> acknowledged_at;  ///< when the receiver acknowledged past the hole
    int segments_since = 0;
  };
  struct Direction {
    bool started = false;
    bool unbroken = true;  ///< no byte has been skipped
    bool muted = false;    ///< no protocol wants it
    bool finished = false;
    std::uint32_t base = 0;  ///< the sequence number of offset 0
    std::int64_t delivered = 0;
    std::int64_t sent = 0;
    std::int64_t acknowledged = 0;
    PacketRef last_delivery;
    std::unique_ptr<Backlog> backlog;

    std::int64_t offset_of(std::uint32_t seq) const {
      return sent + static_cast<std::int32_t>(seq - base - static_cast<std::uint32_t>(sent));
    }
  };

  Side side_of(const Endpoint& src) const { return src == connection_.ends[0].endpoint ? 0 : 1; }

  // stream.cpp: the handshake, acknowledgements and resends.
  void start(Side side, std::uint32_t base, bool from_start);
  void on_syn(Side side, const Parsed& segment);
  void on_reset(Side side, PacketRef packet);
  void on_ack(Side sender, std::uint32_t ack, PacketRef packet);
  void on_data(Side side, const Parsed& segment);
  void on_repeat(Side side, const Piece& piece);
  void announce(ConnectEvent::Step step, PacketRef packet, const Unreachable* error = nullptr);
  void tell(StreamEvent::Kind kind, Side side, PacketRef packet);

  // stream_order.cpp: holes.
  Backlog& backlog(Side side);
  void place(Side side, const Piece& piece);
  void deliver(Side side, const Piece& piece);
  void drain(Side side);
  void watch_hole(Side side);
  void review_hole(Side side, bool from_timer);
  void skip_hole(Side side);

  // stream_recognition.cpp: whose it is.
  void pass(Side side, const StreamBytes& bytes);
  void pass(Side side, const StreamGap& gap);
  void detect(Side side, const StreamBytes& bytes);
  void hand_to(Tracker& tracker);
  void limit_undetected();
  void pause_detection(Time until);
  void resume_detection();

  TrackerState& state_;
  Time paused_until_ = Time::min();  // until then, only SYN, FIN and RST are looked at
  Time last_seen_;
  bool dialing_ = false;
  bool followed_ = false;
  bool over_ = false;
  std::uint8_t pauses_ = 0;
  std::uint32_t syns_ = 0;
  Connection connection_;
  std::array<Direction, 2> directions_;
  std::unique_ptr<DetectionBuffer> undetected_;
  Tracker* forced_;
};

}  // namespace fabscope::net
