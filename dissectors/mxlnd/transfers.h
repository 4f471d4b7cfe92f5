#pragma once

#include <optional>

#include "dissectors/core/track/request_table.h"
#include "dissectors/mxlnd/context.h"

namespace fabscope::mxlnd {

/// The bulk transfers that one side begins, joined by cookie: PUT_REQ, PUT_ACK and PUT_DATA, or GET_REQ and
/// GET_DATA.
class Transfers {
 public:
  Transfers(PeerContext& context, Side initiator);

  // From the initiator.
  void on_request(const Packet& request, PacketRef packet);
  void on_put_data(const Packet& data, PacketRef packet, Envelope& envelope);
  // From its peer.
  void on_put_ack(const Packet& ack, PacketRef packet);
  void on_get_data(const Packet& data, PacketRef packet);

  /// MX finished a transfer of which the capture lacks data.
  void on_missed_data(Match match);
  /// The peer's endpoint turned out to be closed. Returns whether a PUT_REQ explains that.
  bool on_peer_gone(PacketRef packet);
  void forget();

  /// Transfers that are moving data. Each ties up one of the initiator's credits.
  std::size_t in_progress() const;
  bool empty() const { return requested_.empty() && granted_.empty(); }
  bool waiting() const { return request_wait_ != 0 || data_wait_ != 0; }
  void report(Report& report) const;

 private:
  struct Details {
    PacketRef start;
    std::uint64_t cookie;
    std::uint64_t match_bits;
    std::uint32_t size;
    std::uint32_t portal;
    lnet::Type lnet_type;
    Type type;

    std::string_view kind() const { return type == Type::get_req ? "GET" : "PUT"; }
    std::string text() const;
  };
  using Table = RequestTable<std::uint64_t, Details>;

  void complete(const Details& transfer, const Packet& data, PacketRef packet);
  void refuse(const std::optional<Table::Request>& request, const Packet& refusal, PacketRef packet);
  void check(Time now);
  void check(const Table& table, WaitId& wait, Side waiter, Time now);
  Operation operation_of(const Details& transfer) const;

  PeerContext& context_;
  Side side_;
  Table requested_;  // by the initiator's cookie
  Table granted_;    // PUTs, by the peer's cookie
  WaitId request_wait_ = 0;
  WaitId data_wait_ = 0;
  Timer timer_;
};

}  // namespace fabscope::mxlnd
