#pragma once

#include <map>

#include "dissectors/core/track/publisher.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/mxlnd/wire.h"

namespace fabscope::mxlnd {

constexpr bool shows_convention(Checksum checksum) {
  return checksum == Checksum::signed_char || checksum == Checksum::unsigned_char;
}
constexpr std::string_view convention_text(Checksum checksum) {
  return checksum == Checksum::signed_char ? "signed" : "unsigned";
}

/// The driver at each MX endpoint, as its messages to any peer have shown it.
class NodeTable {
 public:
  struct Node {
    Nid nid;
    std::uint16_t version = 0;
    ByteOrder order = ByteOrder::little;
    std::uint64_t incarnation = 0;
    Checksum convention = Checksum::none;
    std::optional<std::uint32_t> depth;
    std::optional<std::uint32_t> eager_size;
  };

  explicit NodeTable(Publisher& out) : out_(out) {}

  void learn(const Endpoint& sender, const Packet& packet);
  /// Null if it has sent nothing.
  const Node* find(const Endpoint& endpoint) const;
  void report(Report& report) const;

 private:
  Publisher& out_;
  std::map<Endpoint, Node> nodes_;
};

}  // namespace fabscope::mxlnd
