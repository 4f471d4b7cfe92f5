#include "dissectors/mxlnd/peer_pair.h"

#include <fmt/core.h>

#include "dissectors/mxlnd/fields.h"
#include "dissectors/mxlnd/protocol.h"

namespace fabscope::mxlnd {

PeerPair::PeerPair(TrackerState& state, const Party& first, const Party& second)
    : PeerPair(state, state.out.open_conversation(protocol(), first, second)) {}

PeerPair::PeerPair(TrackerState& state, Publisher::Conversation flows)
    : context_{state, {&flows.forward, &flows.backward}},
      handshake_(context_),
      transfers_{Transfers(context_, 0), Transfers(context_, 1)},
      lnet_(state.lnet->open(flows.forward, flows.backward)),
      credits_(context_, transfers_) {}

void PeerPair::detach(const Channel& channel) {
  --readers_;
  if (!uses(channel)) return;
  context_.channel = nullptr;
  handshake_.on_gap();
  close();
}

void PeerPair::on_message(Side sender, const Packet& message, const mxoe::MxMessage& delivery,
                          bool misaddressed) {
  TrackerState& state = context_.state;
  const Type type = message.match.type;
  Flow& flow = context_.flow(sender);
  flow.count(static_cast<std::uint8_t>(type), delivery.data.length, state.out.now());
  state.readings.clear();

  Envelope envelope{delivery.match};
  const bool admitted = admit(sender, message, delivery, misaddressed);
  if (admitted) follow(sender, message, delivery.packet, envelope);
  if (!state.out.needs().messages) return;

  if (admitted && type != Type::bye && (!is_handshake(type) || message.match.has_header()))
    credits_.watch().add_readings(sender);
  const Marks marks{.control = is_handshake(type) || type == Type::noop || type == Type::bye,
                    .malformed = message.defect != nullptr,
                    .refusal = message.refusal() != 0,
                    .handshake = is_handshake(type)};
  state.out.publish(flow, {&protocol(), static_cast<std::uint8_t>(type), marks, delivery.packet,
                           delivery.data, delivery.extents, Context::of(envelope), state.readings.view()});
}

bool PeerPair::admit(Side sender, const Packet& message, const mxoe::MxMessage& delivery, bool misaddressed) {
  Publisher& out = context_.state.out;
  const PacketRef packet = delivery.packet;
  if (message.defect != nullptr || message.checksum == Checksum::bad || misaddressed) [[unlikely]] {
    const FindingKind& kind = message.checksum == Checksum::bad ? finding.bad_checksum
                              : message.defect != nullptr       ? finding.malformed
                                                                : finding.wrong_nid;
    out.raise(kind, context_.flow(sender), packet, [&] {
      const std::string why =
          &kind == &finding.bad_checksum ? "its checksum is wrong"
          : &kind == &finding.malformed
              ? message.defect
              : fmt::format("it is addressed from {} to {}", message.src.text(), message.dst.text());
      return fmt::format("{} drops {} from {} (packet {}): {}", context_.name(other(sender)),
                         type_name(message.match.type), context_.name(sender), packet.id.record(), why);
    });
    // Its credits field cannot be trusted, so the balances are no longer exact.
    credits_.miss(1);
    return false;
  }
  if (!message.match.has_header()) return true;
  if (message.captured == Captured::nothing ||
      (message.captured == Captured::credits && is_handshake(message.match.type))) {
    on_missed(sender, 1);
    return false;
  }

  // A recovered message comes after its own answer, so it must not open a request.
  const bool overtaken = delivery.order == MessageOrder::recovered;
  if (overtaken && is_handshake(message.match.type)) return false;

  using Effect = Handshake::Effect;
  const Effect effect = message.captured == Captured::credits
                            ? Effect::belongs
                            : handshake_.on_message(sender, message, packet);
  switch (effect) {
    case Effect::none: return false;
    case Effect::closes: close(); return false;
    case Effect::opens:
      forget_requests();
      credits_.open(message.queue_depth, message.version);
      return true;
    case Effect::joins:
      forget_requests();
      credits_.join(message.version, known_depth(sender, message));
      break;
    case Effect::belongs: break;
  }
  if (delivery.order == MessageOrder::before_capture) return false;
  credits_.post(sender, message, delivery);
  return !overtaken;
}

void PeerPair::follow(Side sender, const Packet& message, PacketRef packet, Envelope& envelope) {
  const Side peer = other(sender);
  switch (message.match.type) {
    case Type::put_req:
    case Type::get_req:
      // In a capture of one direction, nothing would ever be answered.
      if (context_.status(peer).captured) transfers_[sender].on_request(message, packet);
      if (message.match.type == Type::put_req) deliver_to_lnet(sender, message, packet);
      return;
    case Type::eager: return deliver_to_lnet(sender, message, packet);
    case Type::put_ack: return transfers_[peer].on_put_ack(message, packet);
    case Type::put_data:
      transfers_[sender].on_put_data(message, packet, envelope);
      return credits_.recheck(sender);
    case Type::get_data: transfers_[peer].on_get_data(message, packet); return credits_.recheck(peer);
    case Type::bye: handshake_.on_bye(sender, packet); return close();
    case Type::conn_ack:
      if (!message.match.has_header()) handshake_.on_refusal(sender, message.match.error, packet);
      return;
    default: return;
  }
}

void PeerPair::deliver_to_lnet(Side sender, const Packet& message, PacketRef packet) {
  if (message.captured != Captured::all) return;
  // In a capture of one direction, every request would stay open.
  if (message.lnet.wants_answer() && !context_.status(other(sender)).captured) return;
  const std::optional<PacketRef> request = lnet_.deliver(sender, message.lnet, packet);
  if (!request) return;
  context_.state.readings.add(field.request, request->id);
  context_.state.readings.add_reverse(field.latency, std::max(packet.time - request->time, 0ns));
}

void PeerPair::forget_requests() {
  for (Transfers& transfers : transfers_) transfers.forget();
  lnet_.forget_requests();
}

void PeerPair::close() {
  credits_.close();
  forget_requests();
}

bool PeerPair::must_spend(Side sender) const {
  const ChannelStatus peer = context_.status(other(sender));
  return transfers_[0].empty() && transfers_[1].empty() && !handshake_.in_progress() && !peer.behind_hole &&
         peer.open_bulk_transfers == 0 && context_.status(sender).open_bulk_transfers == 0;
}

std::optional<std::uint32_t> PeerPair::known_depth(Side sender, const Packet& message) const {
  for (const Side side : kSides) {
    const NodeTable::Node* node = context_.state.nodes.find(context_.endpoint(side));
    const std::uint64_t incarnation = side == sender ? message.src_stamp : message.dst_stamp;
    if (node != nullptr && node->depth && node->incarnation == incarnation) return node->depth;
  }
  return std::nullopt;
}

void PeerPair::on_missed(Side sender, std::uint64_t count) {
  if (count == 1 && credits_.watch().ledger().exact() && must_spend(sender)) {
    credits_.miss_spend(sender);
  } else {
    credits_.miss(count);
  }
  // A missed message may have been the answer to any open request.
  forget_requests();
  handshake_.on_missed(sender, count);
}

void PeerPair::on_missed_data(Side sender, Match match) {
  if (!is_bulk(match.type)) return on_missed(sender, 1);
  transfers_[match.type == Type::put_data ? sender : other(sender)].on_missed_data(match);
}

bool PeerPair::on_nack(Side refuser, mxoe::Nack reason, PacketRef packet) {
  const bool crashed =
      reason == mxoe::Nack::endpoint_closed && transfers_[other(refuser)].on_peer_gone(packet);
  handshake_.drop_requests();
  close();
  return crashed;
}

void PeerPair::on_reset() {
  handshake_.on_reset();
  close();
}

std::string PeerPair::blocked_text() const {
  const std::string text = credits_.watch().blocked_text();
  return text.empty() ? handshake_.unanswered_text() : text;
}

bool PeerPair::waiting() const {
  return handshake_.waiting() || credits_.waiting() || transfers_[0].waiting() || transfers_[1].waiting();
}

EvictionRank PeerPair::eviction_rank() const {
  return {readers_ > 0 ? EvictionRank::Tier::waiting
          : waiting()  ? EvictionRank::Tier::live
                       : EvictionRank::Tier::closed,
          std::max(context_.flow(0).last_time, context_.flow(1).last_time)};
}

void PeerPair::retire() {
  on_reset();
  context_.state.lnet->close(lnet_);
  for (const Side side : kSides) context_.state.out.retire(context_.flow(side));
}

void PeerPair::report(Report& report) const {
  for (const Side side : kSides) {
    Value::Object figures = credits_.watch().figures(side);
    figures.push_back({"connections", handshake_.connections()});
    report.figures(context_.flow(side), std::move(figures));
    transfers_[side].report(report);
  }
  handshake_.report(report);
}

}  // namespace fabscope::mxlnd
