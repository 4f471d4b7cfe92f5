#include "dissectors/mxlnd/rider.h"

#include <fmt/core.h>

#include "dissectors/mxlnd/decode.h"

namespace fabscope::mxlnd {

Peering& Peerings::add(const PeeringKey& key, const Party& first, const Party& second) {
  return table_.insert(
      key, [](Peering& evicted) { evicted.retire(); }, shared_, first, second);
}

Peering& Peerings::of(Nid a, Nid b) {
  if (b < a) std::swap(a, b);
  const PeeringKey key{a.bits, b.bits, 0};
  if (Peering* known = table_.find(key)) return *known;
  return add(key, a.party(), b.party());
}

Peering& Peerings::unnamed(const mxoe::Link& link) {
  return add({0, 0, ++unnamed_}, Party::of(link.endpoint(0)), Party::of(link.endpoint(1)));
}

Rider::Rider(Shared& shared, Peerings& peerings, const mxoe::Link& link)
    : shared_(shared),
      peerings_(peerings),
      link_(link),
      timer_(shared.out.timers(), [this](Time) { report_absence(); }) {}

bool Rider::needs_bytes(std::uint64_t match) const {
  return Match::of(match).has_header() || shared_.out.needs().payloads;
}

void Rider::bind(Peering& peering, Side flip) {
  flip_ = flip;
  if (&peering == peering_) return;
  retire();
  peering.attach();
  peering_ = &peering;
}

void Rider::on_message(Side sender, const mxoe::Delivery& delivery) {
  const Packet message = decode(delivery.match, delivery.data);
  const bool has_names = message.match.has_header() && message.kept >= Kept::names;
  calling_with_[sender].reset();  // it has connected, even if the reply is not in the capture
  bool misaddressed = false;
  if (has_names && (!named_ || message.src != nids_[sender] || message.dst != nids_[other(sender)]))
      [[unlikely]] {
    const bool sound = message.defect == nullptr && message.checksum != Checksum::bad;
    if (peering_ == nullptr || (sound && (!named_ || is_handshake(message.match.type)))) {
      bind(peerings_.of(message.src, message.dst), message.dst < message.src ? other(sender) : sender);
      nids_[sender] = message.src;
      nids_[other(sender)] = message.dst;
      named_ = sound;
    } else {
      misaddressed = true;
    }
  }
  if (peering_ == nullptr) bind(peerings_.unnamed(link_), 0);
  peering_->use(link_, flip_);
  peering_->on_message(sender ^ flip_, message, delivery, misaddressed);
}

void Rider::on_missed(std::uint64_t count) {
  if (Peering* peering = active()) peering->on_missed(count);
}

void Rider::on_missed_data(Side sender, std::uint64_t match) {
  if (Peering* peering = active()) peering->on_missed_data(sender ^ flip_, Match::of(match));
}

void Rider::on_settled(Side sender) {
  if (Peering* peering = active()) peering->on_settled(sender ^ flip_);
}

bool Rider::on_connect(Side sender, const mxoe::Packet& connect, PacketRef packet) {
  if (!connect.is_reply) {
    calling_with_[sender] = connect.key;
    if (Peering* peering = active()) peering->on_calling_back(sender ^ flip_);
    return true;
  }
  const std::optional<std::uint32_t> key = std::exchange(calling_with_[other(sender)], {});
  absence_.reset();
  timer_.cancel();
  if (connect.status == mxoe::kWrongKey && key == kMagic) {
    raise_wrong_endpoint(other(sender), packet, "another application has it");
  }
  return connect.status != 0 || key.value_or(kMagic) == kMagic;
}

void Rider::on_nack(Side refuser, mxoe::Nack reason, PacketRef packet) {
  const Side caller = other(refuser);
  if (std::exchange(calling_with_[caller], {}) == kMagic) {
    if (reason == mxoe::Nack::bad_endpoint) {
      raise_wrong_endpoint(caller, packet, "the index is beyond that driver's limit");
    } else if (reason == mxoe::Nack::endpoint_closed && !absence_) {
      absence_ = {caller, packet};
      timer_.arm(packet.time + mxoe::kStartUp);
    }
  }
  if (Peering* peering = active()) peering->on_nack(refuser ^ flip_, reason, packet);
}

void Rider::report_absence() {
  if (const auto absence = std::exchange(absence_, {})) {
    raise_wrong_endpoint(absence->caller, absence->since, "nobody has it open");
  }
}

void Rider::raise_wrong_endpoint(Side caller, PacketRef packet, std::string_view why) {
  const Subject subject(Party::of(link_.endpoint(caller)), Party::of(link_.endpoint(other(caller))));
  shared_.out.raise(finding.wrong_endpoint, subject, packet, [&] {
    return fmt::format("MXLND at {} finds no MXLND at {}: {} (packet {})", subject.src().name,
                       subject.dst().name, why, packet.id.record());
  });
}

void Rider::on_new_session() {
  named_ = false;
  if (Peering* peering = active()) peering->on_new_session();
}

void Rider::finish() { report_absence(); }

void Rider::retire() {
  if (peering_ != nullptr) std::exchange(peering_, nullptr)->detach(link_);
}

}  // namespace fabscope::mxlnd
