#pragma once

#include "dissectors/core/track/flow_table.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/net/framer.h"
#include "dissectors/oob/jobs.h"

namespace fabscope::oob {

/// One TCP connection: cuts it into messages, learns whose it is, and passes what it carries on to the job.
class Link final : public StreamReader {
 public:
  /// Without a layout (--decode-as), the first message decides.
  Link(Connection& connection, Commons& commons, Jobs& jobs, std::optional<Layout> layout);

  EvictionRank eviction_rank() const;
  void report(Report& report) const;
  /// The input has ended.
  void finish();
  void retire();

 private:
  class Direction final : public net::Framer {
   public:
    Direction(Link& link, Side side);

   private:
    Measure measure(Bytes head) const override;
    Search search(Bytes bytes) const override;
    void on_message(const net::Framed& framed) override { link_.on_message(side_, framed); }
    void on_invalid(const net::Framed& head) override { link_.on_invalid(side_, head); }

    Link& link_;
    Side side_;
  };

  void on_bytes(Side side, const StreamBytes& bytes) override;
  void on_gap(Side side, const StreamGap& gap) override;
  void on_event(const StreamEvent& event) override;

  // link.cpp: messages.
  void on_message(Side side, const net::Framed& framed);
  void on_invalid(Side side, const net::Framed& head);
  void publish(Side side, const net::Framed& framed, const Decoded& message, const Readings& readings);
  void on_ident(Side side, const Decoded& message, PacketRef packet, Readings& readings);
  void on_probe(Side side, const Header& header, PacketRef packet, Readings& readings);
  void on_user(Side side, const Decoded& message, PacketRef packet, Readings& readings);
  void pass_on(const Decoded& message, bool first_hop, PacketRef packet);
  bool answers_request(Side side, Type type, PacketRef packet, Readings& readings);

  // link_ends.cpp: who the ends are, and whether they still answer.
  void join(Jobs::Handle watched);
  void name_ends(Side side, const Name& sender, const Name& receiver);
  void infer_ends(Side side, const Decoded& message);
  void note_missed(Side side);
  void on_unanswered(Side side, PacketRef packet);
  void report_silence(Severity severity);
  void on_short_header();
  void on_close(Side side, PacketRef packet);

  Dialect dialect() const { return {*layout_, era_}; }

  struct Request {
    Side side;
    Type type;
    PacketRef packet;
  };
  struct Silence {
    Side asker;
    PacketRef since;
    std::uint32_t tries;
  };

  Commons& commons_;
  Jobs& jobs_;
  Jobs::Handle watched_;
  std::optional<Layout> layout_;
  Era era_ = Era::v3;
  std::array<Flow*, 2> flows_{};
  std::array<Direction, 2> directions_;
  std::array<Peer, 2> peers_;
  std::optional<Side> child_;
  std::string version_;
  std::optional<Request> request_;
  std::optional<Silence> silence_;
  std::array<bool, 2> missed_{};
  Timer short_header_timer_;
  WaitId wait_ = 0;
  bool any_message_ = false;
  bool ends_named_ = false;  // by a header that names the hop's own ends, so not a guess
  bool outsider_ = false;    // one end is a rank or a tool, whose close means nothing
  bool established_ = false;
  bool closed_ = false;
};

}  // namespace fabscope::oob
