#include "dissectors/oob/link.h"

#include <fmt/core.h>

#include "dissectors/oob/decode.h"
#include "dissectors/oob/fields.h"
#include "dissectors/oob/header.h"
#include "dissectors/oob/protocol.h"
#include "dissectors/oob/recogniser.h"

namespace fabscope::oob {
namespace {

/// Enough of a payload that is not decoded to see what it begins with.
constexpr std::size_t kKeptOfOpaque = 64;

}  // namespace

Link::Direction::Direction(Link& link, Side side)
    : Framer(link.commons_.out, link.commons_.buffered_bytes, link.connection().ends[side].from_start),
      link_(link),
      side_(side) {}

net::Framer::Measure Link::Direction::measure(Bytes head) const {
  if (!link_.layout_) {
    const Sighting sighting = sight_handshake(head);
    if (sighting.strength == Sighting::Strength::undecided) return Measure::more(head.size() + 1);
    link_.layout_ = sighting.strength == Sighting::Strength::none ? sight_echo(head) : sighting.layout;
    if (!link_.layout_) return Measure::invalid();
  }
  const Shape& shape = shape_of(*link_.layout_);
  if (head.size() < shape.size) return Measure::more(shape.size);
  const Header header = header_at(head, shape.layout);
  if (header.defect != nullptr) return Measure::invalid();
  const bool opaque = header.type == Type::user && shape.layout != Layout::a36 && link_.any_message_ &&
                      topic_of(link_.era_, header.tag) == Topic::opaque &&
                      !link_.commons_.out.needs().payloads;
  return Measure::known(shape.size + header.length,
                        shape.size + (opaque ? kKeptOfOpaque : limit.message_bytes.cap));
}

net::Framer::Search Link::Direction::search(Bytes bytes) const {
  if (!link_.layout_) {
    const Sighting sighting = sight_messages(bytes);
    if (sighting.strength != Sighting::Strength::none) link_.layout_ = sighting.layout;
  }
  if (const auto start = link_.layout_ ? find_user_header(bytes, *link_.layout_) : std::nullopt)
    return {true, *start};
  const std::size_t header = link_.layout_ ? shape_of(*link_.layout_).size : kLongestHeader;
  return {false, bytes.size() - std::min(bytes.size(), header - 1)};
}

Link::Link(Connection& connection, Commons& commons, Jobs& jobs, std::optional<Layout> layout)
    : StreamReader(connection),
      commons_(commons),
      jobs_(jobs),
      layout_(layout),
      directions_{Direction(*this, 0), Direction(*this, 1)},
      peers_{Peer{connection.ends[0].endpoint}, Peer{connection.ends[1].endpoint}},
      short_header_timer_(commons.out.timers(), [this](Time) { on_short_header(); }) {
  const auto flows =
      commons.out.open_conversation(protocol(), Party::of(peers_[0].endpoint), Party::of(peers_[1].endpoint));
  flows_ = {&flows.forward, &flows.backward};
}

EvictionRank Link::eviction_rank() const {
  using enum EvictionRank::Tier;
  return {wait_ != 0      ? waiting
          : !any_message_ ? unconfirmed
          : closed_       ? closed
                          : live,
          std::max(flows_[0]->last_time, flows_[1]->last_time)};
}

void Link::on_bytes(Side side, const StreamBytes& bytes) {
  directions_[side].add(bytes);
  if (!any_message_ && !closed_ && side == connection().dialer)
    short_header_timer_.arm(bytes.packet.time + commons_.silence_patience / 2);
}

void Link::on_gap(Side side, const StreamGap& gap) {
  directions_[side].skip(gap);
  note_missed(side);
}

void Link::on_invalid(Side side, const net::Framed& head) {
  if (head.guessed) return;
  const bool opening = !any_message_;
  if (opening && !layout_ && may_be_probe(head.data.captured)) return;
  commons_.out.raise(finding.malformed, *flows_[side], head.packet, [&] {
    return fmt::format("{} sent {} {} that are no {}header (packet {})", flows_[side]->src.name,
                       flows_[side]->dst.name, opening ? "opening bytes" : "bytes",
                       layout_ ? fmt::format("{} ", shape_of(*layout_).name) : "OOB ",
                       head.packet.id.record());
  });
  note_missed(side);
  if (opening && layout_) directions_[side].stop();
}

void Link::on_message(Side side, const net::Framed& framed) {
  if (!any_message_) era_ = era_of(*layout_, header_at(framed.data.captured, *layout_));
  if (watched_ && era_ < Era::v1_8) era_ = std::min(watched_->job.era(), Era::v1_5);
  const Decoded message = decode(framed.data, dialect());
  const Header& header = message.header;
  if (framed.guessed && (message.defect != nullptr ||
                         (header.type == Type::user && !header.origin.same_mpirun(header.destination))))
    return;
  if (!std::exchange(any_message_, true)) commons_.out.end_wait(wait_);
  if (framed.whole && header.length > limit.message_bytes.cap &&
      framed.data.captured.size() >= limit.message_bytes.cap && framed.data.cut()) {
    commons_.out.limit_reached(limit.message_bytes);
  }

  flows_[side]->count(static_cast<std::uint8_t>(header.type), framed.data.length, framed.packet.time);
  if (message.defect != nullptr) {
    note_missed(side);
    commons_.out.raise(finding.malformed, *flows_[side], framed.packet, [&] {
      return Evidence(fmt::format("tag {} from {}: {} (packet {})", header.tag, header.origin.role(),
                                  message.defect, framed.packet.id.record()),
                      "Compare the builds on both nodes: debug and ordinary builds pack differently.");
    });
  }
  Readings readings;
  if (header.type == Type::ident) on_ident(side, message, framed.packet, readings);
  if (header.type == Type::probe) on_probe(side, header, framed.packet, readings);
  if (header.type == Type::user) on_user(side, message, framed.packet, readings);
  if (commons_.out.needs().messages) publish(side, framed, message, readings);
}

void Link::publish(Side side, const net::Framed& framed, const Decoded& message, const Readings& readings) {
  const auto* handshake = std::get_if<Handshake>(&message.body);
  const Marks marks{
      .control = message.header.type != Type::user,
      .malformed = message.defect != nullptr,
      .refusal = handshake != nullptr && handshake->refusal,
      .handshake = message.header.type == Type::ident || std::holds_alternative<Callbacks>(message.body)};
  commons_.out.publish(*flows_[side],
                       {&protocol(), static_cast<std::uint8_t>(message.header.type), marks, framed.packet,
                        framed.data, framed.extents, Context::of(dialect()), readings.view()});
}

bool Link::answers_request(Side side, Type type, PacketRef packet, Readings& readings) {
  if (!request_ && side != other(connection().dialer.value_or(side))) request_ = {side, type, packet};
  if (request_ && request_->side == side) return false;
  if (request_ && request_->type == type) {
    const Duration latency = packet.time - request_->packet.time;
    readings.add(field.answers, request_->packet.id);
    readings.add(field.latency, latency);
    flows_[request_->side]->latency.record(latency);
    commons_.out.publish(Operation{flows_[request_->side]->id,
                                   name_of(kTypeNames, static_cast<std::uint8_t>(type)), request_->packet,
                                   packet.time});
  }
  return true;
}

void Link::on_ident(Side side, const Decoded& message, PacketRef packet, Readings& readings) {
  const auto* handshake = std::get_if<Handshake>(&message.body);
  if (handshake == nullptr || established_ || closed_ || (request_ && request_->side == side)) return;
  const Header& header = message.header;
  const bool answer = answers_request(side, Type::ident, packet, readings);
  const bool version_known = !handshake->version.empty() || header.length == 0;
  if (!handshake->version.empty()) {
    version_ = kept_text(handshake->version);
    era_ = era_of(*layout_, header, version_);
  }
  const Side listener = answer ? side : other(side);
  const Name& listener_name = answer ? header.origin : header.destination;
  if (!watched_) join(jobs_.of_listener(peers_[listener].endpoint, listener_name, dialect()));
  name_ends(side, header.origin, header.destination);
  if (outsider_) return;
  jobs_.listen(watched_, peers_[listener].endpoint, listener_name.vpid);

  Launch& launch = watched_->launch;
  const std::uint64_t id = connection().id;
  if (!answer) {
    if (version_known) launch.on_greeting(id, {peers_[side], peers_[listener], *layout_, version_, packet});
    if (!connection().ends[listener].seen()) launch.handshakes().forget(id);
    return;
  }
  established_ = !handshake->refusal;
  established_&& version_known ? launch.handshakes().on_answer(id, *layout_, version_)
                               : launch.handshakes().forget(id);
}

void Link::on_probe(Side side, const Header& header, PacketRef packet, Readings& readings) {
  if (established_) return;
  outsider_ = true;
  directions_[side].stop();  // a request for all layouts is longer than this one's header
  if (answers_request(side, Type::probe, packet, readings) && header.origin.is_daemon()) {
    const Endpoint& listener = peers_[side].endpoint;
    if (!watched_) join(jobs_.of_listener(listener, header.origin, dialect()));
    peers_[side].vpid = header.origin.vpid;
    jobs_.listen(watched_, listener, header.origin.vpid);
  }
}

void Link::on_user(Side side, const Decoded& message, PacketRef packet, Readings& readings) {
  const Header& header = message.header;
  if (header.tag < limit.tags.cap) {
    ++commons_.tags[header.tag];
  } else {
    commons_.out.limit_reached(limit.tags);
  }
  if (!watched_) join(jobs_.of(header.destination, dialect()));
  if (!std::exchange(established_, true)) watched_->launch.handshakes().forget(connection().id);
  if (!header.origin.is_daemon() || !header.origin.same_mpirun(header.destination)) return;
  if (!ends_named_) infer_ends(side, message);

  const bool first_hop = ends_named_ && peers_[side].vpid == header.origin.vpid;
  if (ends_named_ && !first_hop) readings.add(field.relayed, 1);
  if (!outsider_) pass_on(message, first_hop, packet);
  if (watched_->job.seen_starting && !connection().ends[other(side)].seen()) note_missed(other(side));
}

void Link::pass_on(const Decoded& message, bool first_hop, PacketRef packet) {
  const Header& header = message.header;
  Launch& launch = watched_->launch;
  Run& run = watched_->run;
  if (const auto* stdio = std::get_if<Stdio>(&message.body)) {
    run.on_stdio(header, *stdio, connection().id, first_hop, packet);
  } else if (const auto* reports = std::get_if<RankReports>(&message.body)) {
    run.on_reports(header, *reports, packet);
  } else if (const auto* order = std::get_if<Order>(&message.body)) {
    run.on_order(header, *order, packet);
  } else if (const auto* callbacks = std::get_if<Callbacks>(&message.body)) {
    // Of the releases with this header, only 1.5 and 1.6 give a host.
    if (era_ == Era::v1_3 && !callbacks->daemons.empty() && !callbacks->daemons[0].host.empty()) {
      watched_->job.dialect->era = era_ = Era::v1_5;
    }
    launch.on_callbacks(*callbacks, packet);
  } else if (const auto* list = std::get_if<NodeList>(&message.body)) {
    launch.on_node_list(*list);
  } else if (const auto* help = std::get_if<Help>(&message.body)) {
    run.on_help(header, *help);
  } else if (const auto* exit = std::get_if<DaemonExit>(&message.body)) {
    run.on_daemon_exit(header, *exit, packet);
  } else if (era_ >= Era::v3 && header.tag == kWarmUpTag) {
    launch.on_warm_up(header.origin.vpid, packet);
  } else if (const Topic topic = topic_of(era_, header.tag);
             topic == Topic::broadcast || topic == Topic::command) {
    watched_->job.orders_missed = true;
  }
}

void Link::report(Report& report) const {
  if (!any_message_) return;
  for (const Side side : {Side{0}, Side{1}}) {
    const auto role = [this](Side of) {
      const auto vpid = peers_[of].vpid;
      return !vpid ? Value() : *vpid == kMpirun ? Value("mpirun") : Value(fmt::format("daemon {}", *vpid));
    };
    report.figures(*flows_[side], {{"sender", role(side), "Sender"},
                                   {"receiver", role(other(side)), "Receiver"},
                                   {"layout", shape_of(*layout_).name},
                                   {"version", version_.empty() ? Value() : Value(version_)},
                                   {"closed", closed_}});
  }
}

}  // namespace fabscope::oob
