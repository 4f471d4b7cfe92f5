#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/core/track/request_table.h"
#include "dissectors/mesh/cadence.h"
#include "dissectors/mesh/exchange.h"
#include "dissectors/mesh/roster.h"
#include "dissectors/net/framer.h"

namespace fabscope::mesh {

class Link;

/// What all links share.
struct LinkCommons {
  Publisher& out;
  const Patience& patience;
  Roster& roster;
  FlowTable<std::uint64_t, Link>& links;  ///< by Connection::id
  net::Budget frames;
};

/// One TCP connection between two members. It publishes their frames, passes them to the fleet, and finds the
/// faults that one link can show.
class Link final : public StreamReader {
 public:
  Link(LinkCommons& commons, Connection& connection);

  void on_bytes(Side side, const StreamBytes& bytes) override;
  void on_gap(Side side, const StreamGap& gap) override;
  void on_event(const StreamEvent& event) override;

  void finish();
  /// Before it is destroyed while the analysis goes on.
  void retire();
  void report(Report& report) const;
  EvictionRank eviction_rank() const;

 private:
  class Frames final : public net::Framer {
   public:
    Frames(Link& link, Side side);

   private:
    Measure measure(Bytes head) const override;
    Search search(Bytes bytes) const override;
    void on_message(const net::Framed& frame) override { link_.on_frame(side_, frame, false); }
    void on_invalid(const net::Framed& head) override { link_.on_frame(side_, head, true); }

    Link& link_;
    Side side_;
  };

  struct Asked {
    Exchange::Key key;
    std::optional<Duration> deadline;
    std::string about;
  };
  using Requests = RequestTable<Exchange::Key, Asked>;

  /// What one end sends.
  struct Direction {
    Direction(Link& link, Side side, Flow& own_flow);

    Flow& flow;
    Frames frames;
    std::uint32_t version = kVersion;
    bool awaits_join;
    bool in_doubt = false;  ///< frames may have been missed since the last one
    bool beating = false;
    bool beats_unbroken = false;  ///< none was missed since `last_beat`
    bool suspected = false;       ///< a wait has reported the silence since the last frame
    bool foreign = false;
    bool given_up = false;  ///< its present silence has lasted dead_ms
    PacketRef join;
    PacketRef last_frame;
    PacketRef last_beat;  ///< or where beats may have been missed
    std::uint32_t reports_since_beat = 0;
    std::uint64_t term = 0;
    Mask up = 0;
    Cadence cadence;
    Duration longest_silence{};
    std::uint64_t resends = 0;
    std::uint32_t needless_resends = 0;  ///< since the other direction was last answered
    PacketRef fatal_frame;               ///< the last that makes a member close the link
    WaitId silence = 0;
    WaitId no_beats = 0;
    Requests requests;
    std::array<Exchange::Key, 2>
        unasked{};  ///< its last replies to no known request: a capture may swap the two
  };

  struct Closing {
    Side side;
    PacketRef packet;
    bool reset;
  };

  Fleet* fleet() const { return fleet_ ? *fleet_ : nullptr; }
  std::uint32_t system(Side side) const { return ends_[side].system; }
  Party party(Side side) const;
  Hop* hop(Side side) const;

  // link.cpp: frames.
  void on_frame(Side side, const net::Framed& framed, bool refused);
  void check_sender(Side side, Decoded& frame) const;
  void on_defect(Side side, const Decoded& frame, PacketRef packet);
  void track(Side side, const Decoded& frame, const net::Framed& framed);
  void publish(Side side, const Decoded& frame, const net::Framed& framed, Layout layout);

  // link_identity.cpp: JOIN, and who is who without it.
  void on_join(Side side, const Join& join, PacketRef packet);
  bool joins_agree(PacketRef packet);
  void on_foreign(Side side, PacketRef packet);
  void identify(Side side, const Decoded& frame, PacketRef packet);
  void place(PacketRef packet);
  void take_over_hops(PacketRef packet);
  void wait_for_join(Duration patience);
  void close_in_handshake(const Closing& closing);

  // link_liveness.cpp: beats, silence and the close.
  void note_frame(Side side, const Decoded& frame, const net::Framed& framed);
  void note_pause(Side side, Type type, const net::Framed& framed, PacketRef previous);
  void note_beat(Side side, const Beat& beat, PacketRef packet);
  void review();
  bool review_one_way_loss(Side side);
  void review_silence(Side side);
  void wait_for_sign(Side side, const FindingKind& cause);
  void on_close(const Closing& closing);
  void judge_close();
  void end();

  // link_requests.cpp: replies and refusals.
  void pair(Side side, const Decoded& frame, PacketRef packet);
  void note_refusal(Side side, const Decoded& frame, PacketRef packet, std::string_view about);
  void note_job_trouble(Side side, const Decoded& frame, PacketRef packet);
  void review_requests(Side side);
  Operation operation_of(Side side, const Requests::Request& request) const;

  Link(LinkCommons& commons, Connection& connection, Publisher::Conversation flows);

  LinkCommons& commons_;
  Publisher& out_;
  const Patience& patience_;
  std::array<Direction, 2> directions_;
  std::array<Identity, 2> ends_;
  FleetHandle fleet_;
  Readings readings_;
  bool agreed_ = false;    // both JOINs passed every visible check
  bool rejected_ = false;  // they did not
  bool holds_hops_ = false;
  bool ended_ = false;  // closed, replaced or forgotten
  bool lossy_ = false;  // one-way loss explains its silence and its close
  std::string_view state_ = "open";
  std::optional<Closing> unjudged_close_;
  WaitId join_wait_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mesh
