#include "dissectors/mxlnd/transfers.h"

#include <fmt/core.h>

#include "dissectors/lnet/summarize.h"
#include "dissectors/mxlnd/fields.h"

namespace fabscope::mxlnd {

std::string Transfers::Details::text() const {
  const std::string target = lnet_type == lnet::Type::reply ? "an LNet REPLY" : lnet::portal_text(portal);
  return fmt::format("cookie {:#x}, {}, {}", cookie, counted(size, "byte"), target);
}

Transfers::Transfers(PeerContext& context, Side initiator)
    : context_(context),
      side_(initiator),
      requested_(context.state.out, limit.transfers),
      granted_(context.state.out, limit.transfers),
      timer_(context.state.out.timers(), [this](Time now) { check(now); }) {}

void Transfers::on_request(const Packet& request, PacketRef packet) {
  const lnet::Header& header = request.lnet;
  const Match match = request.match;
  const std::uint32_t size = match.type == Type::get_req ? header.length : header.payload_length;
  requested_.open(match.cookie, packet,
                  {packet, match.cookie, header.match_bits, size, header.portal, header.type, match.type});
  timer_.arm(context_.state.out.now() + context_.state.transfer_timeout);
}

void Transfers::on_put_ack(const Packet& ack, PacketRef packet) {
  const auto request = requested_.close(ack.match.cookie);
  if (request) context_.state.readings.add(field.request, request->packet.id);
  if (ack.refusal() != 0) {
    refuse(request, ack, packet);
  } else if (request && ack.captured == Captured::all) {
    granted_.open(ack.data_cookie, packet, request->details);
    timer_.arm(context_.state.out.now() + context_.state.transfer_timeout);
  }
  if (waiting()) check(context_.state.out.now());
}

void Transfers::on_put_data(const Packet& data, PacketRef packet, Envelope& envelope) {
  const auto grant = granted_.close(data.match.cookie);
  if (!grant) return;
  envelope.is_lnet_put = grant->details.lnet_type == lnet::Type::put;
  envelope.portal = grant->details.portal;
  envelope.lnet_match_bits = grant->details.match_bits;
  complete(grant->details, data, packet);
  if (waiting()) check(context_.state.out.now());
}

void Transfers::on_get_data(const Packet& data, PacketRef packet) {
  const auto request = requested_.close(data.match.cookie);
  if (data.refusal() != 0) {
    if (request) context_.state.readings.add(field.request, request->packet.id);
    refuse(request, data, packet);
  } else if (request) {
    complete(request->details, data, packet);
  }
  if (waiting()) check(context_.state.out.now());
}

void Transfers::on_missed_data(Match match) {
  (match.type == Type::put_data ? granted_ : requested_).close(match.cookie);
  if (waiting()) check(context_.state.out.now());
}

void Transfers::complete(const Details& transfer, const Packet& data, PacketRef packet) {
  TrackerState& state = context_.state;
  const Duration latency = packet.time - transfer.start.time;
  context_.flow(side_).latency.record(latency);
  state.readings.add(field.request, transfer.start.id);
  if (transfer.type == Type::get_req) {
    state.readings.add_reverse(field.latency, latency);
  } else {
    state.readings.add(field.latency, latency);
  }
  if (!state.out.needs().operations) return;
  Operation operation = operation_of(transfer);
  operation.end = packet.time;
  operation.size = data.payload.length;
  state.out.publish(operation);
}

void Transfers::refuse(const std::optional<Table::Request>& request, const Packet& refusal,
                       PacketRef packet) {
  Publisher& out = context_.state.out;
  if (request) {
    Operation operation = operation_of(request->details);
    operation.end = packet.time;
    operation.detail = "refused";
    out.publish(operation);
  }
  out.raise(finding.transfer_refused, context_.flow(side_), packet, [&] {
    const std::string_view name = name_of(kErrorNames, refusal.refusal());
    return fmt::format("{} refused a {} from {} with {} (packet {}, {})", context_.name(other(side_)),
                       refusal.match.type == Type::get_data ? "GET" : "PUT", context_.name(side_),
                       name.empty() ? fmt::format("error {}", refusal.refusal()) : name, packet.id.record(),
                       request ? request->details.text() : fmt::format("cookie {:#x}", refusal.match.cookie));
  });
}

bool Transfers::on_peer_gone(PacketRef packet) {
  for (const Table::Request* request : requested_.in_order()) {
    if (request->details.type != Type::put_req) continue;
    const auto evidence = [&] {
      return Evidence(
          fmt::format("{} stopped after a PUT_REQ from {} (packet {}, {}), as its driver does when a PUT "
                      "matches no buffer; packet {} finds its endpoint closed",
                      context_.name(other(side_)), context_.name(side_), request->packet.id.record(),
                      request->details.text(), packet.id.record()),
          "Look for a failed assertion in that node's kernel log; its driver must then be loaded again. The "
          "PUT's buffer was never posted, or was withdrawn as an RPC timed out or a client was evicted.");
    };
    context_.state.out.raise(finding.transfer_refused, context_.flow(side_), request->packet, evidence,
                             Severity::error);
    return true;
  }
  return false;
}

void Transfers::check(Time now) {
  check(requested_, request_wait_, side_, now);
  check(granted_, data_wait_, other(side_), now);
}

void Transfers::check(const Table& table, WaitId& wait, Side waiter, Time now) {
  Publisher& out = context_.state.out;
  const Side holder = other(waiter);
  const ChannelStatus from_holder = context_.status(holder);
  const Table::Request* oldest = table.oldest();
  if (oldest == nullptr || !from_holder.captured) return out.end_wait(wait);

  const Details& transfer = oldest->details;
  const bool awaits_data = waiter != side_ || transfer.type == Type::get_req;
  const Time progress = std::max(oldest->packet.time, awaits_data ? from_holder.last_bulk_data : Time());
  if (now < progress + context_.state.transfer_timeout) {
    out.end_wait(wait);
    return timer_.arm(progress + context_.state.transfer_timeout);
  }
  out.wait(wait, finding.transfer_stalled, context_.flow(waiter),
           {context_.party(waiter), context_.party(holder),
            awaits_data ? fmt::format("to send the data of a {}", transfer.kind()) : "to accept a PUT",
            transfer.text() + (table.size() > 1 ? fmt::format("; {} more open", table.size() - 1) : ""),
            oldest->packet});
}

void Transfers::forget() {
  requested_.clear();
  granted_.clear();
  context_.state.out.end_wait(request_wait_);
  context_.state.out.end_wait(data_wait_);
}

std::size_t Transfers::in_progress() const {
  return granted_.size() + std::min(requested_.size(), context_.status(other(side_)).open_bulk_transfers);
}

Operation Transfers::operation_of(const Details& transfer) const {
  return {.flow = context_.flow(side_).id,
          .kind = transfer.kind(),
          .start = transfer.start,
          .size = transfer.size,
          .tag = transfer.cookie};
}

void Transfers::report(Report& report) const {
  for (const Table* table : {&requested_, &granted_}) {
    for (const Table::Request* request : table->in_order()) {
      const Details& transfer = request->details;
      Operation operation = operation_of(transfer);
      operation.detail = table == &granted_               ? "no PUT_DATA yet"
                         : transfer.type == Type::get_req ? "no GET_DATA yet"
                                                          : "no PUT_ACK yet";
      report.open_operation(std::move(operation));
    }
  }
}

}  // namespace fabscope::mxlnd
