#include "dissectors/mxoe/rendezvous.h"

#include <fmt/core.h>

#include "dissectors/core/model/capture_protocol.h"
#include "dissectors/mxoe/fields.h"

namespace fabscope::mxoe {
namespace {

constexpr std::size_t kReplyHeaders = 18;

}  // namespace

Rendezvous::Rendezvous(Site& site)
    : site_(site), timer_(site.shared.out.timers(), [this](Time now) { on_timer(now); }) {}

Rendezvous::Transfer* Rendezvous::find(Window window) const {
  const auto found = std::ranges::find(open_, window, &Transfer::window);
  return found == open_.end() ? nullptr : found->get();
}

Rendezvous::Transfer* Rendezvous::find(std::uint32_t handle, std::uint32_t magic) const {
  for (const auto& transfer : open_) {
    const std::optional<PullKey>& key = transfer->key;
    if (key && std::get<2>(*key) == handle && std::get<3>(*key) == magic) return transfer.get();
  }
  return nullptr;
}

Rendezvous::Transfer* Rendezvous::begin(Window window, PacketRef packet) {
  Shared& shared = site_.shared;
  // A window is reused only when its last transfer is over, whether or not the capture saw that.
  const auto earlier = std::ranges::find(open_, window.id, [](const auto& open) { return open->window.id; });
  if (earlier != open_.end()) close(**earlier);
  if (shared.open_rendezvous >= limit.rendezvous.cap) {
    shared.out.limit_reached(limit.rendezvous);
    return nullptr;
  }
  ++shared.open_rendezvous;
  Transfer& transfer = *open_.emplace_back(std::make_unique<Transfer>(shared.store));
  transfer.window = window;
  transfer.start = packet;
  return &transfer;
}

void Rendezvous::close(Transfer& transfer) {
  Shared& shared = site_.shared;
  shared.out.end_wait(transfer.wait);
  if (transfer.key) shared.pulls.erase(*transfer.key);
  --shared.open_rendezvous;
  if (ready_ == &transfer) ready_ = nullptr;
  std::erase_if(open_, [&](const auto& open) { return open.get() == &transfer; });
}

void Rendezvous::on_rndv(const Packet& rndv, std::int64_t position, PacketRef packet) {
  Transfer* transfer = begin(rndv.window, packet);
  if (transfer == nullptr) return;
  transfer->match = rndv.match;
  transfer->position = position;
  transfer->length = rndv.length;
}

void Rendezvous::note_acknowledged(std::int64_t acked) {
  const Time now = site_.shared.out.now();
  for (const auto& transfer : open_) {
    if (transfer->acknowledged || transfer->key || transfer->position >= acked) continue;
    transfer->acknowledged = now;
    timer_.arm(now + site_.shared.late_receive);
  }
}

void Rendezvous::on_timer(Time now) {
  for (const auto& transfer : open_) {
    if (!transfer->key) {
      note_late_receive(*transfer, now);
    } else if (now >= transfer->last_asked + kResendsOver) {
      site_.shared.out.end_wait(transfer->wait);
    } else if (transfer->wait != 0) {
      timer_.arm(transfer->last_asked + kResendsOver);
    }
  }
}

void Rendezvous::note_late_receive(Transfer& transfer, Time now) {
  if (!transfer.acknowledged || transfer.wait != 0) return;
  const Time due = *transfer.acknowledged + site_.shared.late_receive;
  if (now < due) return timer_.arm(due);
  site_.shared.out.wait(transfer.wait, finding.late_receive, site_.flow,
                        {site_.flow.src, site_.flow.dst,
                         fmt::format("to post a receive for match bits {:#x}", transfer.match.value_or(0)),
                         counted(transfer.length, "byte") + " announced and acknowledged", transfer.start});
}

void Rendezvous::take_length(Transfer& transfer, std::uint32_t taken, PacketRef packet) {
  if (transfer.match && taken < transfer.length) {
    site_.shared.out.raise(finding.truncation, site_.flow, packet, [&] {
      return fmt::format("{} took {} of the {} that {} announced in packet {}", site_.flow.dst.name, taken,
                         counted(transfer.length, "byte"), site_.flow.src.name, transfer.start.id.record());
    });
  }
  transfer.length = transfer.match ? std::min(taken, transfer.length) : taken;
}

bool Rendezvous::on_pull(const Packet& pull, const PullKey& key, PacketRef packet) {
  Shared& shared = site_.shared;
  Transfer* transfer = find(pull.window);
  if (transfer == nullptr) transfer = begin(pull.window, packet);
  if (transfer == nullptr) return false;
  if (transfer->match) shared.readings.add(field.request, transfer->start.id);
  if (!transfer->key) {
    shared.out.end_wait(transfer->wait);
    transfer->key = key;
    shared.pulls[key] = {&site_.conversation, site_.side};
    take_length(*transfer, pull.length, packet);
  }

  for (Block& block : transfer->blocks) {
    if (block.asked == 0 || block.frame_index != pull.frame_index) continue;
    shared.readings.add(field.resend, block.asked++);
    shared.readings.add(field.original, block.first.id);
    transfer->last_asked = packet.time;
    timer_.arm(packet.time + kResendsOver);
    if (!transfer->refused) note_asked_again(*transfer, block, pull);
    return true;
  }
  transfer->blocks[transfer->blocks_asked++ % transfer->blocks.size()] = {pull.frame_index, 1, packet};
  return false;
}

void Rendezvous::note_asked_again(Transfer& transfer, const Block& block, const Packet& pull) {
  Publisher& out = site_.shared.out;
  const Flow& flow = site_.flow;
  const std::uint32_t repeats = block.asked - 1;
  const std::string block_text = fmt::format("the block from frame {} of a message of {}", block.frame_index,
                                             counted(transfer.length, "byte"));
  if (repeats < site_.shared.stuck_resends) {
    // A copy from a mirror port comes at once, before any reply.
    if (out.now() - block.first.time < kSameMoment && last_progress_ <= block.first.time) return;
    return out.raise(finding.loss, site_.flow, out.packet(), [&] {
      return fmt::format("{} asked {} again for {} (packet {}, {} after packet {})", flow.dst.name,
                         flow.src.name, block_text, out.packet().id.record(),
                         duration_text(out.now() - block.first.time), block.first.id.record());
    });
  }

  std::string why = site_.build_conflict();
  const FindingKind* cause = why.empty() ? &finding.loss : &finding.build_mismatch;
  // Past the point of loss, the capture has no long reply to measure.
  const bool replies_missing = transfer.coverage.bytes() < pull.block_length;
  const std::size_t needed = replies_missing ? pull.block_length + kReplyHeaders : transfer.longest_reply;
  if (why.empty() && needed > kOrdinaryMtu &&
      site_.largest_delivered < (replies_missing ? kOrdinaryMtu + 1 : needed)) {
    cause = &finding.mtu_black_hole;
    why = fmt::format("no frame above an MTU of {} was seen to arrive",
                      std::max(site_.largest_delivered, kOrdinaryMtu));
  }
  out.wait(transfer.wait, *cause, site_.flow,
           {flow.dst, flow.src, "to deliver " + block_text,
            fmt::format("asked {}{}{}", times(block.asked), why.empty() ? "" : "; ", why), block.first});
}

bool Rendezvous::on_reply(const Packet& reply, const Datagram& frame) {
  Shared& shared = site_.shared;
  Transfer* transfer = find(reply.handle, reply.magic);
  if (transfer == nullptr) return false;
  if (transfer->match) shared.readings.add(field.request, transfer->start.id);
  transfer->longest_reply = std::max(transfer->longest_reply, reply.payload.length + kReplyHeaders);
  if (transfer->coverage.runs() > limit.holes.cap) return false;

  const std::uint64_t end = std::min<std::uint64_t>(reply.offset + reply.payload.length, transfer->length);
  const std::uint64_t fresh = transfer->coverage.add(reply.offset, end);
  if (fresh == 0) return true;
  if (transfer->coverage.runs() > limit.holes.cap) shared.out.limit_reached(limit.holes);
  last_progress_ = frame.packet.time;
  if (site_.rider && transfer->match && site_.rider->needs_bytes(*transfer->match)) {
    transfer->bytes.add(reply.offset, end - reply.offset, reply.payload.first(end - reply.offset), frame);
  }
  if (transfer->coverage.bytes() == transfer->length) {
    shared.readings.add(field.completes, transfer->length);
    ready_ = transfer;
  }
  return false;
}

void Rendezvous::on_notify(const Packet& notify, PacketRef packet) {
  Shared& shared = site_.shared;
  Transfer* transfer = find(notify.window);
  if (transfer == nullptr) return;
  take_length(*transfer, notify.length, packet);
  site_.largest_delivered = std::max(site_.largest_delivered, transfer->longest_reply);
  transfer->notified = true;
  ready_ = transfer;
  if (!transfer->match) return;

  const Duration latency = packet.time - transfer->start.time;
  site_.flow.latency.record(latency);
  shared.readings.add_reverse(field.latency, latency);
  shared.readings.add(field.request, transfer->start.id);
  Operation operation = operation_of(*transfer);
  operation.end = packet.time;
  shared.out.publish(operation);
  if (transfer->coverage.bytes() >= transfer->length) return;
  shared.out.raise(capture::finding.gap, site_.flow, packet, [&] {
    return fmt::format("{} took all {} of the message in packet {}, but the capture has {}",
                       site_.flow.dst.name, counted(transfer->length, "byte"), transfer->start.id.record(),
                       transfer->coverage.bytes());
  });
}

void Rendezvous::hand_over() {
  Transfer& transfer = *std::exchange(ready_, nullptr);
  if (!std::exchange(transfer.delivered, true) && transfer.match && site_.rider) {
    if (transfer.coverage.bytes() < transfer.length) {
      site_.rider->on_missed_data(site_.side, *transfer.match);
    } else {
      const Assembly::Joined joined = transfer.bytes.join();
      site_.rider->on_message(site_.side, {site_.shared.out.packet(), *transfer.match,
                                           Payload{joined.bytes, transfer.length}.first(transfer.length),
                                           joined.extents, Delivery::Turn::pulled});
    }
  }
  if (transfer.notified) close(transfer);
}

void Rendezvous::on_nack(const Packet& nack, const PullKey& key, PacketRef packet) {
  Transfer* transfer = find(std::get<2>(key), std::get<3>(key));
  if (transfer == nullptr) return;
  if (nack.handle == std::get<2>(key) || nack.nack != Nack::bad_window) return close(*transfer);

  // The owner read the PULL in another layout. The puller cannot place such a refusal, and asks for ever.
  transfer->refused = true;
  transfer->last_asked = packet.time;
  timer_.arm(packet.time + kResendsOver);
  const BuildSigns puller = site_.shared.hosts.signs(site_.dst.low);
  site_.shared.out.wait(transfer->wait, finding.build_mismatch, site_.flow,
                        {site_.flow.dst, site_.flow.src, "to answer its PULL",
                         fmt::format("laid out by {}; packet {} refuses handle {:#x}, but it sent {:#x}",
                                     puller.text(), packet.id.record(), nack.handle, std::get<2>(key)),
                         transfer->blocks.front().first});
}

void Rendezvous::forget() {
  while (!open_.empty()) close(*open_.back());
}

bool Rendezvous::waiting() const {
  return std::ranges::any_of(open_, [](const auto& transfer) { return transfer->wait != 0; });
}

Operation Rendezvous::operation_of(const Transfer& transfer) const {
  return {.flow = site_.flow.id,
          .kind = "RNDV",
          .start = transfer.start,
          .size = transfer.length,
          .tag = transfer.match};
}

void Rendezvous::report(Report& report) const {
  for (const auto& transfer : open_) {
    Operation operation = operation_of(*transfer);
    operation.detail =
        transfer->key ? counted(transfer->coverage.bytes(), "byte") + " sent" : "not yet pulled";
    report.open_operation(std::move(operation));
  }
}

}  // namespace fabscope::mxoe
