// TCP (RFC 9293) as an observer sees it: the handshake, acknowledgements, resends and the close.
#include "dissectors/net/stream.h"

namespace fabscope::net {
namespace {

using Kind = StreamEvent::Kind;

/// Wider than the windows that hosts use. A number this far off belongs to another connection.
constexpr std::int64_t kWidestWindow = 1 << 26;

}  // namespace

Stream::Stream(TrackerState& state, std::uint64_t id, const Endpoint& a, const Endpoint& b, PacketRef first,
               Tracker* forced)
    : state_(state), forced_(forced) {
  connection_.id = id;
  connection_.ends[0].endpoint = a;
  connection_.ends[1].endpoint = b;
  connection_.first = first;
}

Stream::~Stream() {
  if (connection_.reader != nullptr) connection_.reader->detach();
}

EvictionRank Stream::eviction_rank() const {
  if (connection_.reader == nullptr) return {EvictionRank::Tier::unconfirmed, last_seen_};
  return {over_ ? EvictionRank::Tier::closed : EvictionRank::Tier::live, last_seen_};
}

bool Stream::owns(const Parsed& segment) const {
  const bool syn = (segment.tcp.flags & TcpHeader::kSyn) != 0;
  if (!syn && (!followed_ || segment.datagram.payload.length == 0)) return true;
  const Side side = side_of(segment.datagram.src);
  const Direction& own = directions_[side];
  if (syn) return own.started ? own.base == segment.tcp.seq + 1 : (segment.tcp.flags & TcpHeader::kAck) != 0;
  const std::int64_t ahead = own.offset_of(segment.tcp.seq) - own.sent;
  return !own.started || (ahead > -kWidestWindow && (!over_ || ahead < kWidestWindow));
}

void Stream::on_segment(const Parsed& segment) {
  const PacketRef packet = segment.datagram.packet;
  last_seen_ = packet.time;
  const bool paused = packet.time < paused_until_;
  if (paused && (segment.tcp.flags & (TcpHeader::kFin | TcpHeader::kRst)) == 0) return;
  if (paused || (followed_ && connection_.reader == nullptr)) {
    over_ = over_ || (segment.tcp.flags & (TcpHeader::kFin | TcpHeader::kRst)) != 0;
    return;
  }
  if (paused_until_ != Time::min()) resume_detection();

  const Side side = side_of(segment.datagram.src);
  Connection::End& end = connection_.ends[side];
  end.last_segment = packet;
  if ((segment.tcp.flags & TcpHeader::kRst) != 0) return on_reset(side, packet);
  end.window_closed = segment.tcp.window == 0;
  if ((segment.tcp.flags & TcpHeader::kSyn) != 0) on_syn(side, segment);
  if ((segment.tcp.flags & TcpHeader::kAck) != 0) on_ack(other(side), segment.tcp.ack, packet);
  on_data(side, segment);
  for (const Side each : {side, other(side)}) {
    if (connection_.ends[each].behind_hole) review_hole(each, false);
  }
}

void Stream::start(Side side, std::uint32_t base, bool from_start) {
  Direction& direction = directions_[side];
  if (direction.started && direction.base != base) return;
  direction.started = true;
  direction.base = base;
  if (from_start && direction.delivered == 0) connection_.ends[side].from_start = true;
}

void Stream::on_syn(Side side, const Parsed& segment) {
  start(side, segment.tcp.seq + 1, true);
  if ((segment.tcp.flags & TcpHeader::kAck) != 0) {
    start(other(side), segment.tcp.ack, true);
    connection_.dialer = other(side);
    return;
  }
  if (!connection_.dialer) dialing_ = directions_[side].sent == 0 && !connection_.ends[other(side)].seen();
  connection_.dialer = side;
  if (!dialing_) return;
  ++syns_;
  announce(ConnectEvent::Step::sent, segment.datagram.packet);
}

void Stream::announce(ConnectEvent::Step step, PacketRef packet, const Unreachable* error) {
  const Side dialer = connection_.dialer.value_or(0);
  ConnectEvent dial{step,
                    connection_.ends[dialer].endpoint,
                    connection_.ends[other(dialer)].endpoint,
                    connection_.first,
                    packet,
                    syns_,
                    error};
  for (Tracker* tracker : state_.trackers) {
    dial.forced = tracker == forced_;
    tracker->on_connect_event(dial);
  }
}

void Stream::tell(Kind kind, Side side, PacketRef packet) {
  if (connection_.reader != nullptr) {
    connection_.reader->on_event({kind, side, packet});
  } else if (undetected_ && kind == Kind::fin) {
    undetected_->add({kind, side, packet});
  }
}

void Stream::on_reset(Side side, PacketRef packet) {
  if (std::exchange(dialing_, false) && side != connection_.dialer)
    announce(ConnectEvent::Step::reset, packet);
  flush();
  const bool news = !over_;
  over_ = connection_.ends[side].closed = true;
  if (news) tell(Kind::reset, side, packet);
}

void Stream::on_unreachable(const Unreachable& error) {
  if (error.reason == Unreachable::Reason::too_big) return;
  if (dialing_) return announce(ConnectEvent::Step::unreachable, error.packet, &error);
  tell(Kind::unreachable, side_of(error.src), error.packet);
}

void Stream::on_ack(Side sender, std::uint32_t ack, PacketRef packet) {
  Direction& direction = directions_[sender];
  Connection::End& end = connection_.ends[sender];
  const std::int64_t offset = direction.offset_of(ack);
  if (direction.started && std::abs(offset - direction.sent) > kWidestWindow) return;
  if (std::exchange(dialing_, false)) announce(ConnectEvent::Step::accepted, packet);
  if (!direction.started) return;

  bool answered = std::exchange(end.keepalives, 0) > 0 && end.resends == 0;
  if (offset > direction.acknowledged) {
    direction.acknowledged = offset;
    end.owed_since = offset < direction.sent ? packet : PacketRef();
    answered = std::exchange(end.resends, 0) > 0 || answered;
    // Bytes that the capture missed were still sent.
    if (offset > direction.sent && end.seen()) end.last_bytes = packet;
    if (offset > direction.delivered) watch_hole(sender);
  }
  if (answered) tell(Kind::answered, sender, packet);
}

void Stream::on_data(Side side, const Parsed& segment) {
  Direction& direction = directions_[side];
  Connection::End& end = connection_.ends[side];
  const bool syn = (segment.tcp.flags & TcpHeader::kSyn) != 0;
  const bool fin = (segment.tcp.flags & TcpHeader::kFin) != 0;
  const Datagram& data = segment.datagram;
  const bool empty = data.payload.length == 0 && !fin;
  if (!direction.started) {
    if (empty) return;
    start(side, segment.tcp.seq, false);
  }
  const Piece piece{direction.offset_of(segment.tcp.seq + (syn ? 1 : 0)), data.payload, data.extents,
                    data.packet, fin};
  if (data.payload.length <= 1 && !fin && !direction.finished && piece.offset == direction.sent - 1 &&
      (empty || direction.acknowledged == direction.sent)) {
    ++end.keepalives;
    return tell(Kind::keepalive, side, data.packet);
  }
  if (empty) {
    if (piece.offset > std::max(direction.sent, direction.acknowledged)) end.last_bytes = data.packet;
    return;
  }

  if (piece.end() > direction.sent) {
    direction.sent = piece.end();
    if (data.payload.length > 0) end.last_bytes = data.packet;
    if (!end.owed_since.id && direction.acknowledged < direction.sent) end.owed_since = data.packet;
  } else if (piece.end() <= direction.delivered) {
    return on_repeat(side, piece);
  } else if (data.payload.length > 0) {
    end.last_bytes = data.packet;
  }
  place(side, piece);
}

void Stream::on_repeat(Side side, const Piece& piece) {
  if (piece.end() <= 0) return;  // from before the capture began
  if (piece.end() <= directions_[side].acknowledged) return tell(Kind::needless_resend, side, piece.packet);
  ++connection_.ends[side].resends;
  tell(Kind::resend, side, piece.packet);
}

void Stream::forget() {
  flush();
  if (connection_.reader == nullptr) return;
  tell(Kind::forgotten, 0, state_.out.packet());
  connection_.reader->detach();
}

}  // namespace fabscope::net
