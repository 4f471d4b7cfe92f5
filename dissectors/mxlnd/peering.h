#pragma once

#include <array>

#include "dissectors/core/track/flow_table.h"
#include "dissectors/lnet/exchanges.h"
#include "dissectors/mxlnd/credits.h"
#include "dissectors/mxlnd/handshake.h"

namespace fabscope::mxlnd {

/// Everything between two NIDs, over all their connections, restarts and MX endpoints.
class Peering {
 public:
  Peering(Shared& shared, const Party& first, const Party& second);

  /// It must not be evicted between attach() and detach().
  void attach() { ++riders_; }
  void detach(const mxoe::Link& link);
  /// The calls below go by this link, until another is used.
  void use(const mxoe::Link& link, Side flip) {
    site_.link = &link;
    site_.flip = flip;
  }
  bool uses(const mxoe::Link& link) const { return site_.link == &link; }

  /// A `misaddressed` message came over their link but names other NIDs.
  void on_message(Side sender, const Packet& message, const mxoe::Delivery& delivery, bool misaddressed);
  void on_missed(std::uint64_t count);
  void on_missed_data(Side sender, Match match);
  void on_settled(Side sender) {
    handshake_.on_settled(sender);
    credits_.watch(sender);
  }
  void on_calling_back(Side side) { handshake_.on_calling_back(side); }
  void on_nack(Side refuser, mxoe::Nack reason, PacketRef packet);
  void on_new_session();
  void finish() { handshake_.finish(); }

  /// Who is out of credits at present, as a clause; empty if nobody is.
  std::string status() const { return credits_.status(); }
  bool waiting() const;
  EvictionRank eviction_rank() const;
  void retire();
  void report(Report& report) const;

 private:
  Peering(Shared& shared, Publisher::Conversation flows);

  /// Checks the message and books its credits. Returns whether it may begin or end a transfer.
  bool admit(Side sender, const Packet& message, const mxoe::Delivery& delivery, bool misaddressed);
  void follow(Side sender, const Packet& message, PacketRef packet, Envelope& envelope);
  void pair_lnet(Side sender, const Packet& message, PacketRef packet);
  void forget_requests();
  void close();

  Site site_;
  std::size_t riders_ = 0;
  Handshake handshake_;
  std::array<Transfers, 2> transfers_;
  std::array<lnet::Exchanges, 2> exchanges_;
  Credits credits_;
};

}  // namespace fabscope::mxlnd
