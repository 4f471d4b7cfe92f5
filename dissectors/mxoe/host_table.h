#pragma once

#include <map>
#include <optional>
#include <string>

#include <absl/container/flat_hash_map.h>

#include "dissectors/core/track/publisher.h"
#include "dissectors/core/track/tracker.h"
#include "dissectors/mxoe/wire.h"

namespace fabscope::mxoe {

/// What a sender's frames have shown of its Open-MX build.
struct BuildTraits {
  Build build = Build::unknown;
  std::uint32_t fragment_size = 0;

  bool conflicts_with(const BuildTraits& peer) const;
  /// Such as "the default build with 8192-byte fragments".
  std::string text() const;
  bool operator==(const BuildTraits&) const = default;
};

/// What is known of each MAC, from any of its endpoints.
class HostTable {
 public:
  explicit HostTable(Publisher& out) : out_(out) {}

  void set_name(std::uint64_t mac, std::string_view name);
  void set_traits(std::uint64_t mac, BuildTraits traits);
  BuildTraits traits(std::uint64_t mac) const;

  /// A host keeps its first byte order, so one corrupt frame changes nothing. Returns whether `order` is it.
  bool propose_order(std::uint64_t mac, ByteOrder order);
  ByteOrder order(std::uint64_t mac) const { return any_little_ ? look_up_order(mac) : ByteOrder::big; }

  /// A cooked capture lacks the destination's MAC, but most packets name its session, and a CONNECT shows
  /// whose that is. Packets for an unknown session get an address of their own, so that peers are never
  /// mixed.
  Endpoint cooked_destination(const Packet& packet, std::uint64_t src_mac);

  void report(Report& report) const;

 private:
  struct Host {
    std::string name;
    BuildTraits traits;
    std::optional<ByteOrder> order;
  };

  Host* entry(std::uint64_t mac);
  ByteOrder look_up_order(std::uint64_t mac) const;

  Publisher& out_;
  std::map<std::uint64_t, Host> hosts_;
  absl::flat_hash_map<std::uint32_t, std::uint64_t> session_owners_;
  bool any_little_ = false;
};

}  // namespace fabscope::mxoe
