#include "capture/align/follower.h"

#include "dissectors/core/base/hash.h"
#include "dissectors/core/base/sequence.h"
#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::capture {
namespace {

// An arrival waits this long for its departure, which an imperfect clock may put after it.
constexpr Duration kClockSlack = 50ms;

}  // namespace

Follower::Follower(const CapturePoints& points, AnalyzerOptions options)
    : points_(points), ledger_(points), analyzer_(*this, std::move(options)) {}

void Follower::on_frame(const Frame& frame) {
  settle(frame.time);
  packet_ = frame.id;
  route_ = nullptr;
  departure_ = nullptr;
  if (const Transmission* seen = reader_.read(frame); seen != nullptr && frame.time > Time()) {
    follow(*seen, {frame.id, frame.time});
  }
}

void Follower::follow(const Transmission& seen, PacketRef packet) {
  const std::size_t file = packet.id.file();
  const std::size_t group = points_.files()[file].group;
  const bool at_src = points_.file_at(seen.src, group, packet.time, packet.time) == file;
  const bool at_dst = points_.file_at(seen.dst, group, packet.time, packet.time) == file;
  if (at_src == at_dst || !points_.watched(at_src ? seen.dst : seen.src, group)) return;
  route_ = ledger_.route(seen.src, seen.dst, seen.tcp.has_value(), group);
  if (route_ == nullptr) return;
  if (at_src) return depart(seen, packet, *route_);
  const Arrival arrival{packet, route_, run_of(seen, *route_), serial_};
  // Matching at once keeps the tables small. A run of bytes may have left only in part, so it always waits.
  const bool bytes = seen.tcp && seen.tcp->length > 0;
  if (bytes || !match(arrival)) arrivals_.push_back(arrival);
}

InTransit::Run Follower::run_of(const Transmission& seen, Route& route) {
  if (!seen.tcp || seen.tcp->length == 0) return {seen.identity};
  if (!route.highest) route.highest = seen.tcp->seq;
  const std::int64_t begin = Sequence<32>::unwrap(seen.tcp->seq, *route.highest);
  return {mix(route.src.fold(), route.dst.fold()), begin, begin + seen.tcp->length};
}

void Follower::depart(const Transmission& seen, PacketRef packet, Route& route) {
  const InTransit::Run run = run_of(seen, route);
  in_transit_.leave(run, ++serial_);
  departure_ =
      &departures_
           .emplace_hint(departures_.end(), serial_, Departure{packet, &route, run, run.end - run.begin})
           ->second;
  if (!seen.tcp) return;

  if (const auto highest = route.reverse->highest; seen.tcp->ack && highest) {
    std::int64_t& acknowledged = route.reverse->stream.acknowledged;
    acknowledged = std::max(acknowledged, Sequence<32>::unwrap(*seen.tcp->ack, *highest));
  }
  if (seen.tcp->length == 0) return;
  number(route.stream, run.begin, run.end, run.begin < route.highest);
  route.highest = std::max(route.highest, {run.end});
}

void Follower::number(SendProgress& progress, std::int64_t first, std::int64_t end, bool resend) {
  if (departure_ != nullptr) departure_->numbers = {&progress, first, end, resend};
  if (!resend || end <= progress.acknowledged) return;
  progress.resent[first] = {end, serial_ + 1};
  if (progress.resent.size() > limit.resends_followed.cap) progress.resent.erase(progress.resent.begin());
}

void Follower::on_message(const Flow& flow, const Message& message) {
  if (route_ == nullptr || message.packet.id != packet_) return;
  RoutedFlow& routed = ledger_.note(flow, *route_);
  if (flow.protocol->carriers.empty() || route_->tcp) return;
  if (departure_ != nullptr) departure_->flow = &routed;
  for (const Reading& reading : message.readings) {
    if (reading.field->role == Role::acknowledged) {
      (reading.of_reverse_flow ? *routed.reverse : routed).progress.acknowledged = reading.value;
    } else if (reading.field->role == Role::sequence && reading.value < INT64_MAX) {
      number(routed.progress, reading.value, reading.value + 1, message.marks.resend);
    }
  }
}

void Follower::on_finding(const FindingEvent& event) {
  ledger_.note(event);
  const bool alarm = event.change == FindingEvent::Change::raised && event.severity > Severity::note;
  if (alarm && event.from_silence && !ended_) ledger_.note_silence(event);
}

void Follower::settle(Time now) {
  const std::size_t cap = limit.in_transit.cap;
  if (arrivals_.size() >= cap || departures_.size() >= cap) ledger_.limit_reached(limit.in_transit);
  while (!arrivals_.empty() &&
         (arrivals_.front().packet.time < now - kClockSlack || arrivals_.size() >= cap)) {
    if (!match(arrivals_.front()))
      ledger_.never_left(*arrivals_.front().route, arrivals_.front().packet.time);
    arrivals_.pop_front();
  }
  while (!departures_.empty() &&
         (departures_.begin()->second.packet.time < now - kLongestTransit || departures_.size() >= cap)) {
    give_up_oldest();
  }
}

bool Follower::match(const Arrival& arrival) {
  const auto credit = [&](std::uint64_t serial, std::int64_t units) {
    const auto found = departures_.find(serial);
    Departure& departure = found->second;
    if ((departure.outstanding -= units) > 0) return;
    ledger_.arrived(*departure.route, arrival.packet.time - departure.packet.time);
    departures_.erase(found);
  };
  return in_transit_.arrive(arrival.run, arrival.latest_serial, credit);
}

bool Follower::Numbers::acknowledged_without_resend(std::uint64_t serial) const {
  if (progress->acknowledged < end) return false;
  const auto next = progress->resent.lower_bound(end);
  if (next == progress->resent.begin()) return true;
  const auto [resent_end, resent_serial] = std::prev(next)->second;
  return resent_end <= first || resent_serial <= serial;
}

void Follower::give_up_oldest() {
  const auto node = departures_.extract(departures_.begin());
  const Departure& departure = node.mapped();
  in_transit_.forget(departure.run, node.key(), departure.outstanding);
  const bool original = departure.numbers.progress != nullptr && !departure.numbers.resend;
  if (original && departure.numbers.acknowledged_without_resend(node.key())) {
    ledger_.arrived_unseen(*departure.route, departure.packet.time);
  } else {
    ledger_.never_arrived(*departure.route, {departure.packet, departure.flow, original});
  }
}

Alignment Follower::finish() {
  ended_ = true;
  route_ = nullptr;
  analyzer_.finish();
  settle(Time::max());
  return ledger_.close();
}

}  // namespace fabscope::capture
