#include "dissectors/mxlnd/credits.h"

#include <fmt/core.h>

#include "dissectors/mxlnd/fields.h"

namespace fabscope::mxlnd {
namespace {

/// A sender that spends credits this soon after getting them had been waiting for them.
constexpr Duration kAtOnce = 100ms;

}  // namespace

const CreditRules& credit_rules() {
  static const CreditRules rules = [] {
    CreditRules made{.costs = {}, .reserves_last = true, .depth = CreditRules::Depth::equal};
    for (const ValueName& type : kTypeNames)
      made.costs[type.value] = takes_credit(static_cast<Type>(type.value));
    return made;
  }();
  return rules;
}

Credits::Credits(Site& site, const std::array<Transfers, 2>& transfers)
    : site_(site),
      transfers_(transfers),
      ledger_(credit_rules()),
      timer_(site.shared.out.timers(), [this](Time now) {
        for (const Side side : kSides) review(side, now);
      }) {}

void Credits::open(std::uint32_t depth, std::uint16_t version) {
  close();
  ledger_.open(depth, site_.shared.out.now());
  version_ = version;
  handshake_depth_ = depth;
  noop_mark_ = high_water(version, depth);
}

void Credits::join(std::uint16_t version) {
  close();
  const std::uint32_t depth = site_.shared.assumed_depth;
  ledger_.join(depth != 0 ? std::optional(depth) : std::nullopt, site_.shared.out.now());
  version_ = version;
  noop_mark_ = depth != 0 || version < 3 ? std::optional(high_water(version, depth)) : std::nullopt;
}

void Credits::close() {
  closed_ = true;
  ledger_.close(site_.shared.out.now());
  releases_ = {};
  for (WaitId& wait : waits_) site_.shared.out.end_wait(wait);
}

void Credits::miss(std::uint64_t count) {
  close();
  ledger_.miss(count, site_.shared.out.now());
}

void Credits::post(Side sender, const Packet& message, const mxoe::Delivery& delivery) {
  Shared& shared = site_.shared;
  const Side peer = other(sender);
  const PacketRef packet = delivery.packet;
  const Type type = message.match.type;
  if (delivery.turn == mxoe::Delivery::Turn::recovered) {
    if (ledger_.exact()) return;  // it belongs to the connection before
    ledger_.recover();
  }
  if (!ledger_.depth()) [[unlikely]] {
    if (type == Type::noop) learn_from_noop(sender, message.credits);
    if (const auto release = std::exchange(releases_[sender], {});
        release && takes_credit(type) && packet.time - release->time < kAtOnce) {
      starve(sender, release->held, release->since, "it sent again as soon as they came");
    }
  }
  closed_ = false;

  const std::optional<PacketRef> peer_blocked = ledger_.blocked_since(peer);
  const CreditLedger::Breach breach =
      ledger_.post(sender, static_cast<std::uint8_t>(type), message.credits, packet);
  // Out of its turn, a message meets a balance that its sender never had.
  if (breach != CreditLedger::Breach::none && delivery.turn == mxoe::Delivery::Turn::in_order) [[unlikely]] {
    note_breach(breach, sender, message, packet);
  }
  if (shared.out.needs().messages && message.credits > 0) {
    if (const auto balance = ledger_.balance(peer)) shared.readings.add_reverse(field.peer_credits, *balance);
    if (peer_blocked && !ledger_.blocked_since(peer)) {
      shared.readings.add_reverse(field.blocked_for, std::max(packet.time - peer_blocked->time, 0ns));
    }
  }
  for (const Side side : kSides) {
    if (!suspect(side)) [[likely]] {
      shared.out.end_wait(waits_[side]);
    } else if (ledger_.depth() && *ledger_.depth() <= noop_mark_) {
      note_small_depth(side);
    } else {
      watch(side);
    }
  }
}

void Credits::learn_from_noop(Side sender, std::uint32_t returned) {
  if (returned == 0) return;
  const Side peer = other(sender);
  const Time now = site_.shared.out.now();
  if (version_ >= 3) noop_mark_ = std::min(noop_mark_.value_or(returned), returned);
  const std::optional<Time> since = withheld_since(peer);
  if (waits_[peer] == 0 && since && now - *since >= site_.shared.starvation) {
    releases_[peer] =
        Release{ledger_.last_spend(peer), now, std::max<std::int64_t>(ledger_.held(peer), returned)};
  }
}

std::optional<Time> Credits::withheld_since(Side side) const {
  const std::optional<Time> settled = site_.standing(side).settled_since;
  const std::int64_t idle = ledger_.held(side) - static_cast<std::int64_t>(transfers_[side].moving_data());
  if (closed_ || !settled || !noop_mark_ || idle < std::max(*noop_mark_, 1U) ||
      site_.standing(other(side)).holding) {
    return std::nullopt;
  }
  return std::max(*settled, ledger_.last_spend(side).time);
}

void Credits::review(Side side, Time now) {
  const std::optional<Time> since = suspect(side) ? withheld_since(side) : std::nullopt;
  if (!since) return;
  if (now < *since + site_.shared.starvation) return timer_.arm(*since + site_.shared.starvation);
  const PacketRef spend = ledger_.last_spend(side);
  starve(side, ledger_.held(side), spend, "MX has acknowledged everything");
  if (now < spend.time + site_.shared.stuck) timer_.arm(spend.time + site_.shared.stuck);
}

void Credits::starve(Side side, std::int64_t held, PacketRef since, std::string_view sign) {
  Shared& shared = site_.shared;
  const std::string& holder = site_.name(other(side));
  const std::string amount = fmt::format("{}{}{}", ledger_.exact() ? "" : "at least ", held,
                                         ledger_.depth() ? fmt::format(" of {}", *ledger_.depth()) : "");
  shared.out.wait(waits_[side], finding.credit_starvation, site_.flow(side),
                  {site_.party(side), site_.party(other(side)), "to return credits",
                   fmt::format("{} holds {}; {}", holder, amount, sign), since},
                  shared.out.now() - since.time >= shared.stuck ? Severity::error : Severity::warning);
}

void Credits::note_small_depth(Side side) {
  const std::optional<PacketRef>& since = ledger_.blocked_since(side);
  if (!since) return site_.shared.out.end_wait(waits_[side]);
  if (waits_[side] != 0) return;
  site_.shared.out.wait(
      waits_[side], finding.depth_below_high_water, site_.flow(side),
      {site_.party(side), site_.party(other(side)), "to return credits",
       fmt::format("{} holds {} of {}; version {} sends no NOOP for fewer than {}", site_.name(other(side)),
                   ledger_.held(side), *ledger_.depth(), version_, *noop_mark_),
       *since});
}

void Credits::note_breach(CreditLedger::Breach breach, Side sender, const Packet& message, PacketRef packet) {
  site_.shared.out.raise(finding.credit_violation, site_.flow(sender), packet, [&] {
    const Side peer = other(sender);
    const std::string what =
        breach == CreditLedger::Breach::overdraft ? "with no credit left"
        : breach == CreditLedger::Breach::last_credit
            ? "on its last credit, and returned none"
            : fmt::format("that returns {}, which gives {} {} of {} credits", message.credits,
                          site_.name(peer), *ledger_.balance(peer), *ledger_.depth());
    return fmt::format("{} sent a message {} (packet {}, {})", site_.name(sender), what, packet.id.record(),
                       type_name(message.match.type));
  });
}

void Credits::read(Side sender) const {
  Readings& readings = site_.shared.readings;
  if (const auto balance = ledger_.balance(sender)) {
    readings.add(field.credits, *balance);
    readings.add(field.depth, *ledger_.depth());
  } else {
    readings.add(field.relative_credits, -ledger_.held(sender));
  }
  if (ledger_.blocked_since(sender)) readings.add(field.blocked, 1);
}

std::string Credits::status() const {
  for (const Side side : kSides) {
    if (const std::optional<PacketRef>& since = ledger_.blocked_since(side)) {
      return fmt::format("{} has been blocked since packet {}, as {} holds {} of its {} credits",
                         site_.name(side), since->id.record(), site_.name(other(side)), ledger_.held(side),
                         *ledger_.depth());
    }
  }
  return {};
}

Value::Object Credits::figures(Side side) const {
  const Duration blocked = ledger_.time_blocked(side, site_.shared.out.now());
  const bool relative = !ledger_.exact() && version_ != 0;
  return {{"credits", ledger_.balance(side), "credits", Role::credits},
          {"queue_depth", handshake_depth_, "depth", Role::credit_limit},
          {"min_credits", ledger_.least(side), "least"},
          {"blocked", ledger_.depth() ? blocked : Value(), "blocked"},
          {"relative_credits", relative ? -ledger_.held(side) : Value(), relative ? "relative" : ""},
          {"most_held", ledger_.most_held(side)}};
}

}  // namespace fabscope::mxlnd
