#pragma once

#include "dissectors/mesh/members.h"
#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {

/// The lockstep group, of which one runs at a time: its HELLOs and its rounds.
class Lockstep {
 public:
  explicit Lockstep(Members& members) : members_(members) {}

  void on_document(const Document& document, DocumentId id);
  void on_hello(const Hello& hello, const Origin& origin);
  /// By how many rounds the sender is ahead of the slowest member in view.
  std::optional<std::uint64_t> on_round(const Round& round, const Origin& origin);
  void review(Mask present, DocumentId committed);

  std::optional<std::uint64_t> round_of(std::uint32_t system) const;
  /// Empty if neither a HELLO nor a document named it.
  const std::string& name() const { return name_; }

 private:
  struct SentHello {
    Hello hello;  ///< without its name
    std::string group;
    PacketRef packet;
  };
  struct Progress {
    std::uint32_t epoch = 0;
    std::uint64_t counter = 0;
  };

  std::string title() const;
  std::string difference(std::uint32_t odd, std::uint32_t usual) const;
  void review_hellos(Mask greeting);
  void review_pause(Mask present, Mask paused);
  void review_rounds(Mask running);

  Members& members_;
  std::string name_;
  Mask group_ = 0;
  std::optional<Document::Group> ordered_;
  DocumentId ordered_in_;
  std::array<SentHello, kMostSystems> hellos_;
  std::array<Progress, kMostSystems> progress_;
  Mask counting_ = 0;
  std::uint64_t steps_ = 0;  // changes of any counter
  PacketRef last_step_;
};

}  // namespace fabscope::mesh
