#include "dissectors/mxlnd/peering.h"

#include <fmt/core.h>

#include "dissectors/mxlnd/fields.h"
#include "dissectors/mxlnd/protocol.h"

namespace fabscope::mxlnd {

Peering::Peering(Shared& shared, const Party& first, const Party& second)
    : Peering(shared, shared.out.open_conversation(protocol(), first, second)) {}

Peering::Peering(Shared& shared, Publisher::Conversation flows)
    : site_{shared, {&flows.forward, &flows.backward}},
      handshake_(site_),
      transfers_{Transfers(site_, 0), Transfers(site_, 1)},
      exchanges_{lnet::Exchanges(shared.out, flows.forward, limit.exchanges),
                 lnet::Exchanges(shared.out, flows.backward, limit.exchanges)},
      credits_(site_, transfers_) {}

void Peering::detach(const mxoe::Link& link) {
  --riders_;
  if (!uses(link)) return;
  site_.link = nullptr;
  handshake_.doubt();
  close();
}

void Peering::on_message(Side sender, const Packet& message, const mxoe::Delivery& delivery,
                         bool misaddressed) {
  Shared& shared = site_.shared;
  const Type type = message.match.type;
  Flow& flow = site_.flow(sender);
  flow.count(static_cast<std::uint8_t>(type), delivery.data.length, shared.out.now());
  shared.readings.clear();

  Envelope envelope{delivery.match};
  const bool admitted = admit(sender, message, delivery, misaddressed);
  if (admitted) follow(sender, message, delivery.packet, envelope);
  if (!shared.out.needs().messages) return;

  if (admitted && type != Type::bye && (!is_handshake(type) || message.match.has_header()))
    credits_.read(sender);
  const Marks marks{.control = is_handshake(type) || type == Type::noop || type == Type::bye,
                    .malformed = message.defect != nullptr,
                    .refusal = message.refusal() != 0,
                    .handshake = is_handshake(type)};
  shared.out.publish(flow, {&protocol(), static_cast<std::uint8_t>(type), marks, delivery.packet,
                            delivery.data, delivery.extents, Context::of(envelope), shared.readings.view()});
}

bool Peering::admit(Side sender, const Packet& message, const mxoe::Delivery& delivery, bool misaddressed) {
  Publisher& out = site_.shared.out;
  const PacketRef packet = delivery.packet;
  if (message.defect != nullptr || message.checksum == Checksum::bad || misaddressed) [[unlikely]] {
    const FindingKind& kind = message.checksum == Checksum::bad ? finding.bad_checksum
                              : message.defect != nullptr       ? finding.malformed
                                                                : finding.wrong_nid;
    out.raise(kind, site_.flow(sender), packet, [&] {
      const std::string why =
          &kind == &finding.bad_checksum ? "its checksum is wrong"
          : &kind == &finding.malformed
              ? message.defect
              : fmt::format("it is addressed from {} to {}", message.src.text(), message.dst.text());
      return fmt::format("{} drops {} from {} (packet {}): {}", site_.name(other(sender)),
                         type_name(message.match.type), site_.name(sender), packet.id.record(), why);
    });
    // What its sender booked for it cannot be told.
    credits_.miss(1);
    return false;
  }
  if (!message.match.has_header()) return true;
  if (message.kept == Kept::nothing || (message.kept == Kept::credits && is_handshake(message.match.type))) {
    on_missed(1);
    return false;
  }

  // The answer to such a message has gone by already.
  const bool overtaken = delivery.turn == mxoe::Delivery::Turn::recovered;
  if (overtaken && is_handshake(message.match.type)) return false;

  using Effect = Handshake::Effect;
  const Effect effect =
      message.kept == Kept::credits ? Effect::belongs : handshake_.on_message(sender, message, packet);
  switch (effect) {
    case Effect::none: return false;
    case Effect::closes: close(); return false;
    case Effect::opens:
      forget_requests();
      credits_.open(message.queue_depth, message.version);
      return true;
    case Effect::joins:
      forget_requests();
      credits_.join(message.version);
      break;
    case Effect::belongs: break;
  }
  if (delivery.turn == mxoe::Delivery::Turn::before_capture) return false;
  credits_.post(sender, message, delivery);
  return !overtaken;
}

void Peering::follow(Side sender, const Packet& message, PacketRef packet, Envelope& envelope) {
  const Side peer = other(sender);
  switch (message.match.type) {
    case Type::put_req:
    case Type::get_req:
      // In a capture of one direction, nothing would ever be answered.
      if (site_.standing(peer).heard) transfers_[sender].on_request(message, packet);
      if (message.match.type == Type::put_req) pair_lnet(sender, message, packet);
      return;
    case Type::eager: return pair_lnet(sender, message, packet);
    case Type::put_ack: return transfers_[peer].on_put_ack(message, packet);
    case Type::put_data:
      transfers_[sender].on_put_data(message, packet, envelope);
      return credits_.watch(sender);
    case Type::get_data: transfers_[peer].on_get_data(message, packet); return credits_.watch(peer);
    case Type::bye: handshake_.on_bye(sender); return close();
    case Type::conn_ack:
      if (!message.match.has_header()) handshake_.on_refusal(sender, message.match.error, packet);
      return;
    default: return;
  }
}

void Peering::pair_lnet(Side sender, const Packet& message, PacketRef packet) {
  const lnet::Header& header = message.lnet;
  if (message.kept != Kept::all) return;
  if (header.wants_answer()) {
    if (site_.standing(other(sender)).heard) exchanges_[sender].on_request(header, packet);
  } else if (header.type == lnet::Type::ack || header.type == lnet::Type::reply) {
    const std::optional<PacketRef> request = exchanges_[other(sender)].on_answer(header, packet.time);
    if (!request) return;
    site_.shared.readings.add(field.request, request->id);
    site_.shared.readings.add_reverse(field.latency, std::max(packet.time - request->time, 0ns));
  }
}

void Peering::forget_requests() {
  for (const Side side : kSides) {
    transfers_[side].forget();
    exchanges_[side].forget();
  }
}

void Peering::close() {
  credits_.close();
  forget_requests();
}

void Peering::on_missed(std::uint64_t count) {
  // Any of them may have been an answer.
  forget_requests();
  handshake_.drop_requests();
  handshake_.doubt();
  credits_.miss(count);
}

void Peering::on_missed_data(Side sender, Match match) {
  if (!is_bulk(match.type)) return on_missed(1);
  transfers_[match.type == Type::put_data ? sender : other(sender)].on_missed_data(match);
}

void Peering::on_nack(Side refuser, mxoe::Nack reason, PacketRef packet) {
  if (reason == mxoe::Nack::endpoint_closed) transfers_[other(refuser)].on_peer_gone(packet);
  handshake_.drop_requests();
  close();
}

void Peering::on_new_session() {
  handshake_.on_new_session();
  close();
}

bool Peering::waiting() const {
  return handshake_.waiting() || credits_.waiting() || transfers_[0].waiting() || transfers_[1].waiting();
}

EvictionRank Peering::eviction_rank() const {
  return {riders_ > 0 ? EvictionRank::Tier::waiting
          : waiting() ? EvictionRank::Tier::live
                      : EvictionRank::Tier::closed,
          std::max(site_.flow(0).last_time, site_.flow(1).last_time)};
}

void Peering::retire() {
  on_new_session();
  for (const Side side : kSides) site_.shared.out.retire(site_.flow(side));
}

void Peering::report(Report& report) const {
  for (const Side side : kSides) {
    Value::Object figures = credits_.figures(side);
    figures.push_back({"connections", handshake_.connections()});
    report.figures(site_.flow(side), std::move(figures));
    transfers_[side].report(report);
    exchanges_[side].report(report);
  }
  handshake_.report(report);
}

}  // namespace fabscope::mxlnd
