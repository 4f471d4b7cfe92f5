#pragma once

#include <array>
#include <deque>
#include <random>

#include "probe/mesh/links.h"

namespace fabscope::probe {

/// A fleet member's election and commit rules, with the daemon's default timers. It does no I/O and reads no
/// clock.
class Member final : public LinkListener {
 public:
  /// The user of the fleet's replicated document.
  class Application {
   public:
    virtual ~Application() = default;

    /// On the leader: the document, without its `doc` line, that carries out a request.
    virtual std::string apply(std::string_view request) = 0;
    virtual void on_stored(std::string_view /*document*/) {}
    virtual void on_committed(std::uint32_t /*request_id*/) {}
  };

  Member(std::uint32_t system, std::uint32_t systems, std::uint32_t seed, Instant time, FrameSender& sender,
         Application& application);

  /// Sets the time for the calls that follow, and does what is due. Call it every 10 ms or so.
  void tick(Instant time);
  /// Has the leader commit a change, as soon as there is one, and again if it is lost before it has answered.
  void request(std::uint32_t id, std::string line);

  std::uint32_t leader() const { return leader_; }
  std::uint64_t requests_sent() const { return requests_sent_; }
  std::uint64_t replies_sent() const { return replies_sent_; }

  void on_linked(std::uint32_t system) override;
  void on_unlinked(std::uint32_t system) override;
  void on_frame(std::uint32_t system, const mesh::Body& body) override;

 private:
  struct Change {
    std::uint32_t requester;  ///< mesh::kNone for a new leader's proposal of what it already holds
    std::uint32_t id;
    std::string line;
  };
  struct Campaign {
    bool pre;
    mesh::Mask votes;
  };

  void take(std::uint32_t from, const mesh::Beat& beat);
  void take(std::uint32_t from, const mesh::VoteRequest& request);
  void take(std::uint32_t from, const mesh::Vote& vote);
  void take(std::uint32_t from, const mesh::State& state);
  void take(std::uint32_t from, const mesh::StateAck& ack);
  void take(std::uint32_t from, const mesh::Commit& commit);
  void take(std::uint32_t from, const mesh::Ctl& ctl);
  void take(std::uint32_t from, const mesh::CtlReply& reply);
  void take(std::uint32_t /*from*/, const auto& /*other*/) {}

  bool leads() const { return leader_ == system_; }
  bool is_majority(mesh::Mask members) const;
  mesh::Mask up() const;
  void beat(mesh::Mask to);
  void commit_accepted();
  void wait_for_leader(Duration timeout);
  void adopt(std::uint64_t term);
  void follow(std::uint32_t leader);
  void campaign(bool pre);
  void submit(const Change& change);
  void advance();
  void finish_request(std::uint32_t id);

  std::uint32_t system_;
  std::uint32_t systems_;
  FrameSender& sender_;
  Application& application_;
  std::mt19937 random_;
  Instant time_;
  Instant next_beat_;
  std::array<Instant, mesh::kMostSystems> heard_{};

  std::uint64_t term_ = 0;
  std::uint32_t leader_ = mesh::kNone;
  std::uint32_t voted_for_ = mesh::kNone;
  Instant election_due_;
  std::optional<Campaign> campaign_;

  mesh::DocumentId accepted_;
  mesh::DocumentId committed_;
  std::string document_;

  std::deque<Change> requests_;  ///< our own, until they are answered
  std::deque<Change> changes_;   ///< on the leader; the first is proposed if there are `acknowledgers_`
  mesh::Mask acknowledgers_ = 0;
  std::uint64_t requests_sent_ = 0;
  std::uint64_t replies_sent_ = 0;
};

}  // namespace fabscope::probe
