#include "probe/mesh/member.h"

#include "probe/base/error.h"
#include "probe/base/plan.h"

namespace fabscope::probe {
namespace {

using mesh::bit;
using mesh::kNone;

constexpr Duration kBeatInterval = 250ms;
constexpr mesh::Mask kEveryone = UINT32_MAX;
constexpr std::size_t kMaxChanges = 2 * std::size_t{Plan::kMaxWindow};

}  // namespace

Member::Member(std::uint32_t system, std::uint32_t systems, std::uint32_t seed, Instant time,
               FrameSender& sender, Application& application)
    : system_(system),
      systems_(systems),
      sender_(sender),
      application_(application),
      random_(seed + system),
      time_(time) {
  wait_for_leader(kMeshDeadTime / 5);
  if (systems == 2 && system == 0) {  // a pair holds no election
    term_ = 1;
    follow(system_);
  }
}

bool Member::is_majority(mesh::Mask members) const {
  return systems_ == 2 || std::popcount(members) > static_cast<int>(systems_ / 2);
}

mesh::Mask Member::up() const {
  mesh::Mask recent = 0;
  for (std::uint32_t system = 0; system < systems_; ++system) {
    if (time_ < heard_[system] + kMeshDeadTime) recent |= bit(system);
  }
  return (recent & sender_.linked()) | bit(system_);
}

void Member::tick(Instant time) {
  time_ = time;
  if (leads() && !is_majority(up())) {
    follow(kNone);
    wait_for_leader(kMeshDeadTime);
  }
  if (!leads() && systems_ > 2 && time >= election_due_) campaign(true);
  if (time >= next_beat_) {
    next_beat_ = time + kBeatInterval;
    beat(kEveryone);
  }
}

void Member::beat(mesh::Mask to) {
  const bool synced = committed_ != mesh::DocumentId();
  sender_.send(to, mesh::Beat{.term = term_,
                              .leads = leads(),
                              .leader = leader_,
                              .committed = committed_,
                              .accepted = accepted_,
                              .applied = committed_.version,
                              .status = synced ? mesh::Status::sync : mesh::Status::none,
                              .up = up(),
                              .reason = synced ? "ok" : ""});
}

void Member::commit_accepted() {
  const bool status_changes = std::exchange(committed_, accepted_) == mesh::DocumentId();
  if (status_changes) beat(kEveryone);
}

void Member::wait_for_leader(Duration timeout) {
  election_due_ = time_ + timeout + system_ * 150ms + std::chrono::milliseconds(random_() % 100);
}

void Member::adopt(std::uint64_t term) {
  if (term <= term_) return;
  term_ = term;
  voted_for_ = kNone;
  follow(kNone);
  wait_for_leader(kMeshDeadTime);
}

void Member::follow(std::uint32_t leader) {
  campaign_.reset();
  if (std::exchange(leader_, leader) == leader) return;
  changes_.clear();
  acknowledgers_ = 0;
  if (leads()) {
    beat(kEveryone);
    changes_.push_back({kNone, 0, {}});
  }
  for (const Change& request : requests_) submit(request);
  advance();
}

void Member::campaign(bool pre) {
  follow(kNone);
  wait_for_leader(kMeshDeadTime / 2);
  if (!pre) {
    ++term_;
    voted_for_ = system_;
  }
  campaign_ = {pre, bit(system_)};
  sender_.send(kEveryone, mesh::VoteRequest{pre, pre ? term_ + 1 : term_, accepted_});
}

void Member::on_linked(std::uint32_t system) {
  heard_[system] = time_;
  beat(bit(system));
  if (leads() && accepted_ != mesh::DocumentId()) sender_.send(bit(system), mesh::State{term_, document_});
}

void Member::on_unlinked(std::uint32_t system) {
  if (system != leader_) return;
  follow(kNone);
  wait_for_leader(0ms);
}

void Member::on_frame(std::uint32_t system, const mesh::Body& body) {
  heard_[system] = time_;
  std::visit([&](const auto& frame) { take(system, frame); }, body);
  advance();
}

void Member::take(std::uint32_t from, const mesh::Beat& beat) {
  adopt(beat.term);
  if (beat.term < term_ || leads()) return;
  if (beat.leads) {
    follow(from);
    wait_for_leader(kMeshDeadTime);
    take(from, mesh::Commit{beat.term, beat.committed});
  }
}

void Member::take(std::uint32_t from, const mesh::VoteRequest& request) {
  const bool up_to_date = request.accepted >= accepted_;
  if (request.pre) {
    const bool has_leader = leader_ != kNone && (up() & bit(leader_)) != 0;
    return sender_.send(bit(from),
                        mesh::Vote{true, request.term, request.term > term_ && up_to_date && !has_leader});
  }
  adopt(request.term);
  const bool granted =
      request.term == term_ && !leads() && (voted_for_ == kNone || voted_for_ == from) && up_to_date;
  if (granted) {
    voted_for_ = from;
    wait_for_leader(kMeshDeadTime);
  }
  sender_.send(bit(from), mesh::Vote{false, term_, granted});
}

void Member::take(std::uint32_t from, const mesh::Vote& vote) {
  if (!vote.pre) adopt(vote.term);
  if (!campaign_ || campaign_->pre != vote.pre || !vote.granted ||
      vote.term != (vote.pre ? term_ + 1 : term_))
    return;
  campaign_->votes |= bit(from);
  if (!is_majority(campaign_->votes)) return;
  if (vote.pre) return campaign(false);
  follow(system_);
}

void Member::take(std::uint32_t from, const mesh::State& state) {
  adopt(state.term);
  if (state.term < term_ || leads()) return;
  accepted_ = state.document;
  document_ = state.text;
  sender_.send(bit(from), mesh::StateAck{term_, accepted_});
  application_.on_stored(document_);
  follow(from);
  wait_for_leader(kMeshDeadTime);
}

void Member::take(std::uint32_t from, const mesh::StateAck& ack) {
  if (!leads() || ack.term != term_) return;
  if (ack.document == committed_) {
    sender_.send(bit(from), mesh::Commit{term_, committed_});
  } else if (ack.document == accepted_ && acknowledgers_ != 0) {
    acknowledgers_ |= bit(from);
  }
}

void Member::take(std::uint32_t from, const mesh::Commit& commit) {
  if (from == leader_ && commit.document == accepted_ && accepted_ > committed_) commit_accepted();
}

void Member::take(std::uint32_t from, const mesh::Ctl& ctl) {
  if (changes_.size() == kMaxChanges) fail("system {} asks for over {} changes at once", from, kMaxChanges);
  if (leads()) changes_.push_back({from, ctl.id, std::string(ctl.line)});
}

void Member::take(std::uint32_t /*from*/, const mesh::CtlReply& reply) { finish_request(reply.id); }

void Member::request(std::uint32_t id, std::string line) {
  submit(requests_.emplace_back(Change{system_, id, std::move(line)}));
  advance();
}

void Member::submit(const Change& change) {
  if (leads()) {
    changes_.push_back(change);
  } else if (leader_ != kNone) {
    sender_.send(bit(leader_), mesh::Ctl{change.id, change.line});
    if ((sender_.linked() & bit(leader_)) != 0) ++requests_sent_;  // nothing leaves on a link that was reset
  }
}

void Member::finish_request(std::uint32_t id) {
  if (std::erase_if(requests_, [&](const Change& request) { return request.id == id; }) > 0)
    application_.on_committed(id);
}

/// On the leader: commits what a majority has stored, and proposes the next change.
void Member::advance() {
  while (!changes_.empty()) {
    const Change& change = changes_.front();
    if (acknowledgers_ == 0) {
      const std::string body = change.requester == kNone ? document_.substr(document_.find('\n') + 1)
                                                         : application_.apply(change.line);
      accepted_ = {term_, accepted_.version + 1};
      document_ = fmt::format("doc version {} term {}\n{}", accepted_.version, term_, body);
      acknowledgers_ = bit(system_);
      sender_.send(kEveryone, mesh::State{term_, document_});
      application_.on_stored(document_);
    }
    if (!is_majority(acknowledgers_)) return;
    sender_.send(kEveryone, mesh::Commit{term_, accepted_});
    commit_accepted();
    acknowledgers_ = 0;
    if (change.requester == system_) {
      finish_request(change.id);
    } else if (change.requester != kNone) {
      sender_.send(bit(change.requester), mesh::CtlReply{change.id, true, "ok"});
      ++replies_sent_;
    }
    changes_.pop_front();
  }
}

}  // namespace fabscope::probe
