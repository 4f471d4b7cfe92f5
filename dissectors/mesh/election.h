#pragma once

#include <deque>
#include <map>

#include "dissectors/mesh/members.h"

namespace fabscope::mesh {

/// Terms, votes and leaders.
class Election {
 public:
  struct Leadership {
    PacketRef first;
    Time last;  ///< when it was last seen to lead
    bool first_hand = false;
    bool over = false;
  };
  /// By term, then leader.
  using Leaderships = std::map<std::pair<std::uint64_t, std::uint32_t>, Leadership>;

  explicit Election(Members& members) : members_(members) {}

  void on_beat(const Beat& beat, const Origin& origin);
  void on_vote_request(const VoteRequest& request, const Origin& origin);
  void on_vote(const Vote& vote, const Origin& origin);
  /// `first_hand` if the leader itself says so. A follower's claim counts only until a leader contradicts it.
  void saw_leader(std::uint64_t term, std::uint32_t leader, PacketRef packet, bool first_hand);
  void review(Mask present);
  void merge(const Election& other);

  const Leaderships& leaderships() const { return leaderships_; }
  /// Of the highest term; kNone once it has stepped down.
  std::uint32_t leader() const;
  /// A leadership as a span of time.
  Operation span_of(const Leaderships::value_type& entry) const;

 private:
  struct Ballot {
    std::uint64_t term = 0;
    std::uint32_t candidate = kNone;
  };
  struct Refusals {
    std::uint64_t term = 0;
    int rounds = 0;
    Mask voters = 0;
    PacketRef first;
    Time last;
  };

  void saw_term(std::uint64_t term, PacketRef packet, bool at_its_start);
  void end(Leaderships::value_type& entry);
  bool review_lost_majority();
  void review_leaderless(Mask present);
  void review_refusals(Mask present);

  Members& members_;
  Leaderships leaderships_;
  std::optional<std::uint64_t> term_;
  std::deque<PacketRef> term_starts_;
  std::array<Ballot, kMostSystems> ballots_;
  std::array<Refusals, kMostSystems> refusals_;
};

}  // namespace fabscope::mesh
