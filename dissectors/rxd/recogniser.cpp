#include "dissectors/rxd/recogniser.h"

#include "dissectors/rxd/decode.h"
#include "dissectors/rxd/findings.h"

namespace fabscope::rxd {
namespace {

using Behaviour = Recogniser::Behaviour;

// With only one direction in view, or a dead peer, this many steps in a row must look like RXD's.
constexpr int kConvincingSteps = 3;
constexpr int kConvincingLegacyPackets = 3;
constexpr Duration kLongestRetry = 4s;

bool names_its_sender(const Packet& packet, const Datagram& datagram) {
  const auto source = decode_source(packet.payload, datagram.src.family);
  return source && source->port == datagram.src.port;
}

/// Whether a gap between two copies of a packet fits a timer that doubles up to 4 s.
bool fits_back_off(Duration gap, Duration previous) {
  const Duration expected = std::min(2 * previous, kLongestRetry);
  return std::chrono::abs(gap - expected) < expected / 8;
}

void note_step(Behaviour& own, const Packet& packet, Time time) {
  const auto last = std::exchange(
      own.last, Behaviour::Header{packet.seq, packet.peer, packet.window, packet.version, packet.type});
  const Duration gap = time - std::exchange(own.last_time, time);
  if (!last) return;
  if (last->version != packet.version ||
      (packet.type != Type::rts && last->type != Type::rts && last->peer != packet.peer)) {
    own.regular_steps = 0;
  } else if (last->seq == packet.seq && last->type == packet.type) {
    if (fits_back_off(gap, std::exchange(own.last_gap, gap))) ++own.regular_steps;
  } else if (is_sequenced(packet.type) && is_sequenced(last->type)) {
    if (packet.seq == last->seq + 1) ++own.regular_steps;
  } else if (packet.type == Type::ack && last->type == Type::ack && packet.window == last->window) {
    if (packet.window != 0 && packet.seq - last->seq <= packet.window) ++own.regular_steps;
  }
}

bool confirms(Behaviour& own, const Behaviour& other, const Packet& packet, const Datagram& datagram) {
  switch (packet.type) {
    case Type::rts:
      if (names_its_sender(packet, datagram)) return true;
      own.rts_id = packet.rts_id;
      break;
    case Type::cts:
      if (other.rts_id == packet.rts_id) return true;
      break;
    case Type::ack:
      if (other.lowest_seq && other.last->version == packet.version &&
          packet.seq + kWidestWindow >= *other.lowest_seq && packet.seq <= other.highest_seq + 1) {
        return true;
      }
      break;
    default:
      own.lowest_seq = std::min(own.lowest_seq.value_or(packet.seq), packet.seq);
      own.highest_seq = std::max(own.highest_seq, packet.seq);
  }
  note_step(own, packet, datagram.packet.time);
  return own.regular_steps >= kConvincingSteps;
}

bool confirms_legacy(Behaviour& own, const Behaviour& other, const Packet& packet, const Datagram& datagram) {
  constexpr std::uint8_t kConnectionRequest = 0;
  if (packet.legacy_type == kConnectionRequest) return names_its_sender(packet, datagram);
  // An echo is no answer.
  const bool answers = other.last && other.last->legacy_type != packet.legacy_type;
  own.last = Behaviour::Header{.version = 2, .legacy_type = packet.legacy_type};
  return ++own.legacy_packets >= kConvincingLegacyPackets && other.legacy_packets > 0 && answers;
}

}  // namespace

Recogniser::Recogniser(Publisher& out) : out_(out), candidates_(out, limit.candidates) {}

Recogniser::Candidate& Recogniser::candidate_for(const EndpointPair& key) {
  if (Candidate* known = candidates_.find(key)) return *known;
  return candidates_.insert(key, [this](const Candidate& evicted) { held_bytes_ -= evicted.held_bytes; });
}

void Recogniser::hold(Candidate& candidate, const Datagram& datagram) {
  // Real RXD is confirmed long before this. A look-alike must neither crowd it out nor raise a finding.
  if (candidate.held.size() == limit.held_packets.cap) return;
  const std::size_t cost = sizeof(Held) + datagram.payload.captured.size();
  if (held_bytes_ + cost > limit.held_bytes.cap) return out_.limit_reached(limit.held_bytes);
  held_bytes_ += cost;
  candidate.held_bytes += cost;
  Held& held =
      candidate.held.emplace_back(Held{datagram,
                                       {datagram.payload.captured.begin(), datagram.payload.captured.end()},
                                       {datagram.extents.begin(), datagram.extents.end()}});
  held.datagram.payload.captured = held.bytes;
  held.datagram.extents = held.extents;
}

std::optional<Recogniser::Candidate> Recogniser::offer(const Datagram& datagram, const EndpointPair& key) {
  const Bytes bytes = datagram.payload.captured;
  if (bytes.size() < kBaseHeader || (bytes[0] != 1 && bytes[0] != 2)) return std::nullopt;
  // The order matters: an inline message of 48 bytes also passes for a legacy connection request.
  Packet packet = decode(datagram.payload);
  const bool legacy = packet.defect != nullptr;
  if (legacy) packet = decode(datagram.payload, {.legacy = true});
  if (packet.defect != nullptr) return std::nullopt;

  Candidate& candidate = candidate_for(key);
  candidate.last_seen = datagram.packet.time;
  const bool from_lower = datagram.src == key.lower;
  Behaviour& own = candidate.directions[from_lower ? 0 : 1];
  const Behaviour& other = candidate.directions[from_lower ? 1 : 0];
  if (!(legacy ? confirms_legacy : confirms)(own, other, packet, datagram)) {
    hold(candidate, datagram);
    return std::nullopt;
  }
  if (candidate.held.size() == limit.held_packets.cap) out_.limit_reached(limit.held_packets);
  candidate.legacy = legacy;
  held_bytes_ -= candidate.held_bytes;
  Candidate confirmed = std::move(candidate);
  candidates_.erase(key);
  return confirmed;
}

}  // namespace fabscope::rxd
