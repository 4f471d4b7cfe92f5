#include "probe/mxlnd/node.h"

#include "dissectors/mxlnd/decode.h"
#include "dissectors/mxlnd/encode.h"
#include "probe/base/error.h"

namespace fabscope::probe {
namespace {

using mxlnd::Type;

constexpr std::size_t kHandshakeBody = 8;
constexpr std::size_t kMaxQueueLength = 2 * std::size_t{Plan::kMaxWindow};

}  // namespace

Node::Node(const NodeConfig& config, Emit wire, Service& service)
    : config_(config),
      service_(service),
      mx_(config.mx, std::move(wire), *this),
      credits_(config.queue_depth) {}

void Node::send(lnet::Header header, Bytes payload) {
  queue(header, payload);
  if (state_ == State::idle) {
    state_ = State::requesting;
    mx_.connect();
  }
  flush();
}

void Node::withhold_credits(bool withhold) {
  withholding_ = withhold;
  flush();
}

void Node::send_bye() {
  if (std::exchange(state_, State::idle) == State::ready && config_.version >= 2) transmit({{Type::bye}});
}

std::string Node::stall_reason() const {
  if (!mx_.connected()) return "MX CONNECT goes unanswered; are both interfaces on one Ethernet segment?";
  if (state_ != State::ready) return "CONN_REQ goes unanswered, as it does between different versions";
  if (!queue_.empty())
    return fmt::format("the peer returns no credits, and holds {} of {}", config_.queue_depth - credits_,
                       config_.queue_depth);
  return {};
}

void Node::on_connected() {
  transmit({{state_ == State::requesting ? Type::conn_req : Type::conn_ack, 0, next_cookie_++}});
  if (state_ == State::accepting) state_ = State::ready;
  flush();
}

void Node::answer_request(const mxlnd::Packet& request, std::size_t length) {
  if (config_.version >= 3 && length != mxlnd::header_length(config_.version) + kHandshakeBody) {
    return transmit(
        {{Type::conn_ack, mxlnd::kProtocolError}});  // the driver answers this without connecting back
  }
  if (request.defect != nullptr || request.version != config_.version || request.dst != config_.nid) return;
  state_ = State::accepting;
  peer_incarnation_ = request.src_stamp;
  credits_ = config_.queue_depth;
  owed_ = 0;
  queue_.clear();
  unsent_puts_.clear();
  awaited_puts_.clear();
  awaited_gets_.clear();
  if (mx_.connected()) return on_connected();
  mx_.connect();
}

void Node::on_message(const MxMessage& message) {
  const mxlnd::Packet packet = mxlnd::decode(message.match, Payload::whole(message.bytes));
  if (packet.match.type == Type::conn_req) return answer_request(packet, message.bytes.size());
  if (packet.refusal() != 0) {
    fail("the peer refused with a {} of error {}{}", mxlnd::type_name(packet.match.type), packet.refusal(),
         packet.refusal() == mxlnd::kProtocolError ? ": it speaks another version of MXLND" : "");
  }
  if (packet.defect != nullptr) fail("the peer sent a malformed message: {}", packet.defect);
  if (packet.checksum == mxlnd::Checksum::bad) fail("a message arrived with a wrong checksum");
  if (packet.match.type == Type::conn_ack && state_ == State::requesting) {
    state_ = State::ready;
    peer_incarnation_ = packet.src_stamp;
  }
  if (state_ != State::ready) return;
  if (packet.match.has_header()) {
    if (packet.src_stamp != peer_incarnation_ || packet.dst_stamp != config_.incarnation) return;
    credits_ += packet.credits;
    if (credits_ > config_.queue_depth) fail("the peer returned more credits than it was given");
  }
  take(packet);
  flush();
}

void Node::take(const mxlnd::Packet& packet) {
  const std::uint64_t cookie = packet.match.cookie;
  const Bytes payload = packet.payload.captured;
  switch (packet.match.type) {
    case Type::noop: ++owed_; break;
    case Type::eager: ++owed_; return take_lnet(packet.lnet, payload);
    case Type::put_req:
      remember(awaited_puts_, next_cookie_, packet.lnet);
      return transmit({.match = {Type::put_ack, 0, cookie}, .data_cookie = next_cookie_++});
    case Type::put_ack:
      if (const auto put = unsent_puts_.extract(cookie)) {
        ++next_cookie_;  // the driver uses up a cookie for every send, even one that carries the peer's
        transmit({.match = {Type::put_data, 0, packet.data_cookie}, .payload = Payload::whole(put.mapped())});
      }
      break;
    case Type::put_data:
      if (const auto put = awaited_puts_.extract(cookie)) {
        ++owed_;
        take_lnet(put.mapped(), payload);
      }
      break;
    case Type::get_req:
      ++next_cookie_;
      return transmit(
          {.match = {Type::get_data, 0, cookie}, .payload = Payload::whole(service_.on_get(packet.lnet))});
    case Type::get_data:
      if (const auto get = awaited_gets_.extract(cookie)) {
        service_.on_answer({.type = lnet::Type::reply, .handle = get.mapped().handle}, payload);
      }
      break;
    case Type::bye: state_ = State::idle; break;
    default: break;
  }
}

void Node::take_lnet(const lnet::Header& header, Bytes payload) {
  if (header.type == lnet::Type::get) {
    return queue({.type = lnet::Type::reply, .handle = header.handle}, service_.on_get(header));
  }
  if (header.type != lnet::Type::put) return service_.on_answer(header, payload);
  const auto accepted = static_cast<std::uint32_t>(service_.on_put(header, payload));
  if (header.wants_answer()) {
    queue({.type = lnet::Type::ack,
           .handle = header.handle,
           .match_bits = header.match_bits,
           .length = accepted},
          {});
  }
}

void Node::on_sent(std::uint64_t match) {
  if (mxlnd::Match::of(match).type != Type::get_data) return;
  ++owed_;
  flush();
}

void Node::remember(std::map<std::uint64_t, lnet::Header>& open, std::uint64_t cookie,
                    const lnet::Header& header) {
  if (open.size() == kMaxQueueLength) fail("the peer leaves {} transfers open", kMaxQueueLength);
  open.emplace(cookie, header);
}

void Node::queue(lnet::Header header, Bytes payload) {
  if (queue_.size() == kMaxQueueLength) fail("the peer goes on sending, but returns no credits");
  header.src = config_.nid;
  header.dst = config_.peer_nid;
  header.payload_length = static_cast<std::uint32_t>(payload.size());
  const bool get = header.type == lnet::Type::get;
  const bool eager = (get ? header.length : payload.size()) <= longest_eager(config_.version);
  const Type type = eager ? Type::eager : get ? Type::get_req : Type::put_req;
  queue_.push_back({{type, 0, next_cookie_++}, header, {payload.begin(), payload.end()}});
}

void Node::flush() {
  // The last credit is kept for a message that hands some back, or both sides could end up with none.
  const auto may_spend = [&] { return state_ == State::ready && credits_ > (returnable() > 0 ? 0 : 1); };
  while (!queue_.empty() && may_spend()) {
    Queued next = std::move(queue_.front());
    queue_.pop_front();
    mxlnd::Packet packet{.match = next.match, .lnet = next.lnet};
    if (next.match.type == Type::eager) packet.payload = Payload::whole(next.payload);
    transmit(packet);
    if (next.match.type == Type::get_req) remember(awaited_gets_, next.match.cookie, next.lnet);
    if (next.match.type == Type::put_req) unsent_puts_.emplace(next.match.cookie, std::move(next.payload));
  }
  if (returnable() >= mxlnd::high_water(config_.version, config_.queue_depth) && may_spend()) {
    transmit({{Type::noop, 0, next_cookie_++}});
  }
}

void Node::transmit(mxlnd::Packet packet) {
  const Type type = packet.match.type;
  if (mxlnd::takes_credit(type)) --credits_;
  if (packet.match.has_header() && !mxlnd::is_handshake(type)) {
    packet.credits = static_cast<std::uint8_t>(returnable());
    owed_ -= packet.credits;
  }
  packet.version = config_.version;
  packet.checksum = config_.checksum ? mxlnd::Checksum::signed_char : mxlnd::Checksum::none;
  packet.src = config_.nid;
  packet.src_stamp = config_.incarnation;
  packet.dst = config_.peer_nid;
  packet.dst_stamp = peer_incarnation_;
  packet.queue_depth = config_.queue_depth;
  MxMessage message{packet.match.bits()};
  mxlnd::encode(packet, message.bytes);
  ++sent_[std::string(mxlnd::type_name(type))];
  mx_.send(std::move(message));
}

}  // namespace fabscope::probe
