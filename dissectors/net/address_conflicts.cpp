#include "dissectors/net/address_conflicts.h"

#include <fmt/format.h>

namespace fabscope::net {
namespace {

/// Two hosts answer a request within this time of each other.
constexpr Duration kSameRequest = 100ms;
/// A bond's links may reorder a reset and the segments before it by this much.
constexpr Duration kReordering = 10ms;
constexpr Duration kConflictOver = 30s;

std::string mac_text(std::uint64_t mac) { return Endpoint{.low = mac, .family = Family::mac}.host_text(); }

}  // namespace

AddressConflicts::Contest& AddressConflicts::contest_for(const Endpoint& address, Time now) {
  Contest* found = contests_.find(address);
  Contest& contest =
      found != nullptr ? *found
                       : contests_.insert(address, [this](Contest& evicted) { out_.end_wait(evicted.wait); });
  contest.last = now;
  return contest;
}

void AddressConflicts::on_answer(const AddressResolution& answer, PacketRef packet) {
  if (answer.mac == 0 || answer.sender != last_request_.target ||
      packet.time - last_request_.time > kSameRequest)
    return;
  const std::uint64_t other = std::exchange(last_request_.answered_by, answer.mac);
  if (other == 0 || other == answer.mac) return;
  out_.raise(
      finding.address_conflict, Party::host_of(answer.sender), packet,
      [&] {
        return fmt::format("both {} and {} answer for {} (packet {})", mac_text(other), mac_text(answer.mac),
                           answer.sender.host_text(), packet.id.record());
      },
      Severity::warning);
}

void AddressConflicts::on_claim(const AddressResolution& claim, PacketRef packet, std::uint64_t earlier_mac) {
  Contest& contest = contest_for(claim.sender, packet.time);
  contest.claimant = claim.mac;
  contest.changes += claim.mac != earlier_mac ? 1 : 0;
}

void AddressConflicts::on_packet(const Parsed& parsed, std::uint64_t earlier_mac) {
  const Datagram& datagram = parsed.datagram;
  const Endpoint address = datagram.src.with_port(0);
  Contest& contest = contest_for(address, datagram.packet.time);
  // A far host's packets come from a router's MAC, and routers claim no such address.
  if (parsed.src_mac != earlier_mac && ++contest.changes >= 3 && contest.claimant != 0 &&
      !std::exchange(contest.noted, true)) {
    out_.raise(
        finding.address_conflict, Party::host_of(address), datagram.packet,
        [&] {
          return Evidence(
              fmt::format("{} sends from {} and {} in turn (packet {})", address.host_text(),
                          mac_text(earlier_mac), mac_text(parsed.src_mac), datagram.packet.id.record()),
              "Nothing, if they are the links of one bond. Otherwise two hosts have this address.");
        },
        Severity::note);
  }

  if (parsed.kind == Parsed::Kind::icmp) {
    const std::optional<Unreachable> error = read_unreachable(parsed);
    if (error && error->reason == Unreachable::Reason::port && error->dst.same_host(address)) {
      contest.refusal = {datagram.packet, parsed.src_mac, error->dst.port, error->src};
    }
  } else if (parsed.kind == Parsed::Kind::segment && parsed.tcp.has(TcpHeader::kRst)) {
    // The reset that refuses a SYN has the ACK flag. One for a stray segment has not.
    contest.refusal = {datagram.packet, parsed.src_mac, datagram.src.port, datagram.dst,
                       !parsed.tcp.has(TcpHeader::kAck)};
  } else if (const Refusal& refusal = contest.refusal;
             refusal.packet.id && refusal.mac != parsed.src_mac && refusal.port == datagram.src.port) {
    on_contradiction(contest, parsed);
  }
}

/// The port that one MAC has just refused is in use by the other.
void AddressConflicts::on_contradiction(Contest& contest, const Parsed& use) {
  const Datagram& datagram = use.datagram;
  const Time now = datagram.packet.time;
  const bool tcp = use.kind == Parsed::Kind::segment;
  // A server refuses some connections on a port that others use.
  if (tcp && (contest.refusal.peer != datagram.dst || use.tcp.has(TcpHeader::kSyn) ||
              now - contest.refusal.packet.time < kReordering))
    return;
  const Refusal refusal = std::exchange(contest.refusal, {});
  if (contest.wait == 0 && now - contest.last_contradiction > kConflictOver) contest.contradictions = 0;
  if (contest.contradictions++ == 0) contest.first_contradiction = refusal.packet;
  contest.last_contradiction = now;
  if (contest.contradictions < 2 && !refusal.of_connection)
    return;  // once may be a process that started late

  const Party holder = Party::host_of(datagram.src);
  const Party waiter = Party::host_of(refusal.peer);
  out_.wait(contest.wait, finding.address_conflict, holder,
            {waiter, holder, "to answer from one MAC address",
             fmt::format("{} refuses port {}, from which {} sends", mac_text(refusal.mac), refusal.port,
                         mac_text(use.src_mac)),
             contest.first_contradiction});
  if (!contest.expiry) {
    contest.expiry = std::make_unique<Timer>(
        out_.timers(), [this, &contest, a = refusal.peer, b = datagram.src](Time time) {
          // It explains the other waits between these hosts for as long as they last.
          const bool over =
              time - contest.last_contradiction >= kConflictOver && out_.waits_between(a, b).count <= 1;
          over ? out_.end_wait(contest.wait) : contest.expiry->arm(time + kConflictOver);
        });
  }
  contest.expiry->arm(now + kConflictOver);
}

}  // namespace fabscope::net
