#pragma once

#include <map>

#include "dissectors/mesh/members.h"
#include "dissectors/mesh/texts.h"

namespace fabscope::mesh {

/// Moves of programs between members. A move lasts as long as the documents list it.
class Moves {
 public:
  explicit Moves(Members& members) : members_(members) {}

  void on_document(const Document& document, PacketRef packet);
  void on_beat(const Beat& beat, const Origin& origin);
  std::vector<Operation> open() const;

 private:
  struct Underway {
    Document::Move move;
    PacketRef start;
    std::optional<bool> arrived = {};
    Duration downtime{};
  };

  Operation span_of(const Underway& underway) const;
  void fail(Underway& underway, PacketRef packet, const std::string& how);

  Members& members_;
  std::map<std::string, Underway, std::less<>> underway_;  // by program
};

}  // namespace fabscope::mesh
