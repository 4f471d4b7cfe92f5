#include "probe/mxlnd/mx_endpoint.h"

#include "dissectors/mxoe/encode.h"
#include "probe/base/error.h"

namespace fabscope::probe {
namespace {

constexpr Duration kResendAfter = 500ms;
constexpr Duration kAckDelay = Duration(1s) / 64;
constexpr std::int64_t kMaxUnacknowledged = 4;
constexpr std::int64_t kMaxOutOfOrder = 255;
constexpr std::size_t kMaxBacklog = 8191;
// Open-MX's peer table lists the host itself at index 0, so the only partner is 1.
constexpr std::uint16_t kPartnerSlot = 1;

std::uint16_t on_wire(std::int64_t position) {
  return static_cast<std::uint16_t>(mxoe::Numbers::wrap(static_cast<std::uint64_t>(position)));
}

}  // namespace

MxBuild MxBuild::for_mtu(std::size_t mtu) {
  if (mtu < 1500) fail("MXoE needs an MTU of 1500 or more, not {}", mtu);
  return mtu >= 9000 ? MxBuild{8192, 8968} : MxBuild{1452, 1468};
}

MxEndpoint::MxEndpoint(const MxConfig& config, Emit wire, Application& application)
    : config_(config),
      wire_(std::move(wire)),
      application_(application),
      send_windows_(config.build.reply_size, [this](const mxoe::Packet& packet) { emit(packet); }),
      pulls_(config.endpoint, config.build.reply_size, [this](const mxoe::Packet& packet) { emit(packet); }) {
}

void MxEndpoint::emit(mxoe::Packet packet) {
  packet.dst_endpoint = config_.partner_endpoint;
  packet.src_endpoint = config_.endpoint;
  packet.peer_index = packet.type == mxoe::Type::pull_reply ? 0 : peer_index_;
  if (packet.type != mxoe::Type::connect) packet.session = partner_session_.value_or(mxoe::kNoSession);
  if (mxoe::is_sequenced(packet.type) || packet.type == mxoe::Type::truc) {
    packet.ack = on_wire(expected_);
    last_acked_ = expected_;
    ack_due_.reset();
  }
  wire_(packet);
}

Instant MxEndpoint::tick(Instant time) {
  time_ = time;
  Instant next = pulls_.tick(time);
  if (connect_sent_ && time >= *connect_sent_ + kResendAfter) request_connection();
  if (connect_sent_) next = std::min(next, *connect_sent_ + kResendAfter);
  for (Outgoing& outgoing : unacked_) {
    if (time >= outgoing.sent + kResendAfter) {
      transmit(outgoing);
      ++resends_;
    }
    next = std::min(next, outgoing.sent + kResendAfter);
  }
  if (ack_due_ && time >= *ack_due_) acknowledge();
  return std::min(next, ack_due_.value_or(next));
}

void MxEndpoint::connect() {
  if (!connected_ && !connect_sent_) request_connection();
}

void MxEndpoint::request_connection() {
  connect_sent_ = time_;
  emit({.type = mxoe::Type::connect,
        .peer_slot = kPartnerSlot,
        .ack = on_wire(expected_),
        .session = config_.session,
        .key = config_.key});
}

void MxEndpoint::answer_connect(const mxoe::Packet& request) {
  // A ping from another endpoint gets its answer, and changes nothing.
  const bool partner = request.src_endpoint == config_.partner_endpoint;
  const bool key_matches = request.key == config_.key;
  if (partner && key_matches) {
    if (partner_session_.value_or(request.session) != request.session) forget_partner();
    partner_session_ = request.session;
    peer_index_ = request.peer_slot;
  }
  wire_({.type = mxoe::Type::connect,
         .dst_endpoint = request.src_endpoint,
         .src_endpoint = config_.endpoint,
         .peer_index = request.peer_slot,
         .peer_slot = kPartnerSlot,
         .ack = on_wire(partner ? expected_ : 1),
         .session = request.session,
         .reply_session = config_.session,
         .is_reply = true,
         .attempt = request.attempt,
         .status = key_matches ? std::uint8_t{0} : mxoe::kWrongKey});
}

void MxEndpoint::accept_connect_reply(const mxoe::Packet& reply) {
  if (!connect_sent_) return;
  if (reply.status != 0) fail("the peer refused the MX connection with status {}", reply.status);
  connect_sent_.reset();
  connected_ = true;
  partner_session_ = reply.reply_session;
  peer_index_ = reply.peer_slot;
  application_.on_connected();
}

void MxEndpoint::forget_partner() {
  connected_ = false;
  connect_sent_.reset();
  oldest_unacked_ = expected_ = last_acked_ = 1;
  unacked_.clear();
  out_of_order_.clear();
  ack_due_.reset();
  acks_sent_ = 0;
  send_windows_.clear();
  pulls_.clear();
}

void MxEndpoint::send(MxMessage message) {
  const std::uint64_t match = message.match;
  mxoe::Packet packet{.type = mxoe::type_for(message.bytes.size()),
                      .match = match,
                      .length = static_cast<std::uint32_t>(message.bytes.size())};
  if (packet.type == mxoe::Type::rndv) {
    packet.window = send_windows_.add(std::move(message));
    return send_sequenced(packet, {});
  }
  send_sequenced(packet, std::move(message.bytes));
  application_.on_sent(match);
}

void MxEndpoint::send_sequenced(mxoe::Packet packet, Buffer bytes) {
  if (unacked_.size() == kMaxBacklog) fail("the peer leaves {} messages unacknowledged", kMaxBacklog);
  packet.seq = on_wire(oldest_unacked_ + std::ssize(unacked_));
  unacked_.push_back({packet, std::move(bytes)});
  transmit(unacked_.back());
}

void MxEndpoint::transmit(Outgoing& outgoing) {
  outgoing.sent = time_;
  mxoe::Packet packet = outgoing.packet;
  Payload rest = Payload::whole(outgoing.bytes);
  do {
    packet.payload = rest.first(config_.build.fragment_size);
    rest = rest.from(config_.build.fragment_size);
    emit(packet);
    ++packet.fragment;
  } while (rest.length > 0);
}

void MxEndpoint::acknowledge() { emit({.type = mxoe::Type::truc, .acknum = ++acks_sent_}); }

void MxEndpoint::receive(const mxoe::Packet& packet) {
  if (packet.type == mxoe::Type::pull_reply) {
    auto finished = pulls_.take(packet, time_);
    if (!finished) return;
    const auto length = static_cast<std::uint32_t>(finished->message.bytes.size());
    send_sequenced({.type = mxoe::Type::notify, .length = length, .window = finished->window}, {});
    return application_.on_message(finished->message);
  }
  if (!mxoe::names_endpoints(packet.type) || packet.dst_endpoint != config_.endpoint) return;
  if (packet.type == mxoe::Type::connect && !packet.is_reply) return answer_connect(packet);
  if (packet.src_endpoint != config_.partner_endpoint || packet.session != config_.session) return;

  if (packet.type == mxoe::Type::connect) return accept_connect_reply(packet);
  if (packet.type == mxoe::Type::pull) return send_windows_.serve(packet);
  take_ack(packet.ack);
  if (mxoe::is_sequenced(packet.type)) take_sequenced(packet);
}

void MxEndpoint::take_ack(std::uint16_t ack) {
  const std::int64_t covered = mxoe::Numbers::unwrap(ack, oldest_unacked_) - oldest_unacked_;
  if (covered <= 0 || covered > std::ssize(unacked_)) return;
  unacked_.erase(unacked_.begin(), unacked_.begin() + covered);
  oldest_unacked_ += covered;
}

void MxEndpoint::take_sequenced(const mxoe::Packet& packet) {
  const std::int64_t position = mxoe::Numbers::unwrap(packet.seq, expected_);
  if (position == expected_ - 1 && packet.fragment == 0)
    return acknowledge();  // the last acknowledgement was lost
  const std::size_t length = packet.type <= mxoe::Type::medium ? packet.length : 0;
  if (position < expected_ || position > expected_ + kMaxOutOfOrder || length > mxoe::kLongestMedium) return;

  auto found = out_of_order_.find(position);
  if (found == out_of_order_.end())
    found = out_of_order_.emplace(position, Incoming{packet, Buffer(length), length}).first;
  Incoming& incoming = found->second;
  const std::size_t offset = packet.fragment * config_.build.fragment_size;
  if (incoming.fragments[packet.fragment] || offset + packet.payload.length > incoming.bytes.size()) return;
  incoming.fragments.set(packet.fragment);
  incoming.missing -= packet.payload.length;
  std::ranges::copy(packet.payload.captured, incoming.bytes.data() + offset);

  while (!out_of_order_.empty() && out_of_order_.begin()->first == expected_ &&
         out_of_order_.begin()->second.missing == 0) {
    ++expected_;
    if (!ack_due_) ack_due_ = time_ + kAckDelay;
    deliver(std::move(out_of_order_.extract(out_of_order_.begin()).mapped()));
  }
  if (expected_ - last_acked_ >= kMaxUnacknowledged) acknowledge();
}

void MxEndpoint::deliver(Incoming incoming) {
  if (incoming.packet.type == mxoe::Type::rndv) return pulls_.begin(incoming.packet, time_);
  if (incoming.packet.type != mxoe::Type::notify) {
    return application_.on_message({incoming.packet.match, std::move(incoming.bytes)});
  }
  if (const auto match = send_windows_.close(incoming.packet.window)) application_.on_sent(*match);
}

}  // namespace fabscope::probe
