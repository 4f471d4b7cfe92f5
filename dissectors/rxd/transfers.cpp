#include "dissectors/rxd/transfers.h"

#include <algorithm>
#include <vector>

#include "dissectors/rxd/findings.h"

namespace fabscope::rxd {
namespace {

constexpr std::uint64_t kMostPackets = std::uint64_t{1} << 48;

Operation operation_of(const Transfer& transfer, FlowId initiator) {
  Operation operation{.flow = initiator, .kind = type_name(transfer.type), .start = transfer.start};
  if (transfer.size_known) operation.size = transfer.size;
  if (transfer.size_known && transfer.type == Type::tagged) operation.tag = transfer.tag;
  return operation;
}

[[gnu::noinline]] void publish(Publisher& out, const Transfer& transfer, FlowId initiator, Time end) {
  Operation operation = operation_of(transfer, initiator);
  operation.end = end;
  out.publish(operation);
}

}  // namespace

inline Transfer& Transfers::open(const DirectionContext& context, std::uint64_t seq) {
  if (open_.size() == limit.operations.cap) [[unlikely]] {
    context.out().limit_reached(limit.operations);
    open_.pop_front();
  }
  return open_.insert(seq);
}

/// Null if there are too many.
[[gnu::noinline]] Transfer* Transfers::open_request(const DirectionContext& context, std::uint32_t slot) {
  if (unanswered_->size() < limit.operations.cap || unanswered_->contains(slot))
    return &unanswered_.edit()[slot];
  context.out().limit_reached(limit.operations);
  return nullptr;
}

void Transfers::on_operation(const DirectionContext& context, const Packet& packet, PacketRef ref) {
  if (packet.headers_cut && packet.has_sar() && packet.segments == 0) return;  // where it ends is unknown
  const std::uint64_t packets =
      is_atomic(packet.type) ? 1 : std::clamp<std::uint64_t>(packet.segments, 1, kMostPackets);
  Transfer* const slot =
      wants_reply(packet.type) ? open_request(context, packet.tx_id) : &open(context, packet.seq);
  if (slot == nullptr) return;
  Transfer& transfer = *slot;
  transfer.seq = packet.seq;
  transfer.packets = packets;
  transfer.start = ref;
  transfer.size = packet.size;
  transfer.tag = packet.tag;
  transfer.type = packet.type;
  transfer.size_known = !packet.headers_cut;
}

[[gnu::noinline]] void Transfers::on_reply(const DirectionContext& context, const Packet& packet,
                                           Transfers& requester) {
  if (packet.headers_cut || owner_of(packet.seq) != nullptr) return;
  auto request = requester.unanswered_.edit().extract(packet.tx_id);
  if (!request) return;
  request.mapped().seq = packet.seq - packet.segment;
  open(context, request.mapped().seq) = request.mapped();
}

PacketRef Transfers::complete_below(const DirectionContext& context, Flow& reverse, std::uint64_t ack,
                                    Time time) {
  PacketRef newest;
  for (; !open_.empty() && open_.front().end() <= ack; open_.pop_front()) {
    const Transfer& transfer = open_.front();
    Flow& initiator = wants_reply(transfer.type) ? reverse : context.flow;
    newest = transfer.start;
    initiator.latency.record(time - newest.time);
    if (context.out().needs().operations) publish(context.out(), transfer, initiator.id, time);
  }
  return newest;
}

void Transfers::forget_below(std::uint64_t seq) {
  while (!open_.empty() && open_.front().end() <= seq) open_.pop_front();
}

void Transfers::report(const Flow& flow, Report& report) const {
  const auto list = [&](const Transfer& transfer, FlowId initiator, std::string_view what) {
    Operation operation = operation_of(transfer, initiator);
    operation.detail = (Text() << what << transfer.seq).str();
    report.open_operation(std::move(operation));
  };
  for (std::size_t index = 0; index < open_.size(); ++index) {
    const bool reply = wants_reply(open_[index].type);
    list(open_[index], reply ? flow.reverse : flow.id, reply ? "reply from seq " : "seq ");
  }
  std::vector<Transfer> requests;
  requests.reserve(unanswered_->size());
  for (const auto& [slot, request] : *unanswered_) requests.push_back(request);
  std::ranges::sort(requests, {}, &Transfer::seq);
  for (const Transfer& request : requests) list(request, flow.id, "no reply to seq ");
}

}  // namespace fabscope::rxd
