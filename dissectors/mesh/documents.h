#pragma once

#include <map>

#include "dissectors/mesh/members.h"
#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {

/// Proposals, acknowledgements and commits, and how far each member has come with them.
class Documents {
 public:
  explicit Documents(Members& members) : members_(members) {}

  /// True if the document is newer than any before. `whole` says that all its text was captured.
  bool on_state(const State& state, bool whole, const Origin& origin);
  void on_ack(const StateAck& ack, const Origin& origin);
  /// The document's first STATE, if this is its first COMMIT.
  std::optional<PacketRef> on_commit(const Commit& commit, const Origin& origin);
  void saw_committed(DocumentId id, PacketRef packet);
  void review(Mask present, std::uint32_t leader);
  /// Concludes about the proposals that are due by `time`.
  void judge_proposals(Time time);
  void merge(const Documents& other);

  /// Each with the packet that first showed it.
  const std::map<DocumentId, PacketRef>& commits() const { return commits_; }
  DocumentId newest() const { return commits_.empty() ? DocumentId() : commits_.rbegin()->first; }

  /// A gap in the capture shows only after a while, so a commit is judged this much later.
  static constexpr Duration kJudgementDelay = 1500ms;

 private:
  struct Proposal {
    PacketRef packet;
    std::uint32_t leader = kNone;
    std::uint32_t first_receiver = kNone;
    std::optional<std::size_t> digest;
    Mask acknowledged = 0;
    std::optional<PacketRef> commit;
    bool judged = false;
  };

  void judge_majority(DocumentId id, const Proposal& proposal);
  void judge_uncommitted(DocumentId id, const Proposal& proposal);
  bool fully_captured(std::uint32_t from, std::uint32_t to, Time since, Time until) const;
  void review_lag(std::uint32_t system, DocumentId best, std::uint32_t leader);
  void review_reconciling(std::uint32_t system, std::uint32_t leader);

  Members& members_;
  std::map<DocumentId, Proposal> proposals_;
  std::size_t unjudged_ = 0;
  std::array<DocumentId, kMostSystems> last_acknowledged_;
  std::map<DocumentId, PacketRef> commits_;
};

}  // namespace fabscope::mesh
