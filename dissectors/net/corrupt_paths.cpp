#include "dissectors/net/corrupt_paths.h"

#include <fmt/format.h>

namespace fabscope::net {
namespace {

constexpr std::uint32_t kMinWrong = 2;
constexpr Duration kReviewEvery = 1s;

}  // namespace

void CorruptPaths::on_checksum(const Datagram& datagram, Checksum checksum, bool sender_trusted) {
  if (checksum == Checksum::unknown || (checksum == Checksum::right && paths_.size() == 0)) return;
  const EndpointPair key = EndpointPair::of(datagram.src.with_port(0), datagram.dst.with_port(0));
  Path* path = paths_.find(key);
  const bool same_flow = path != nullptr && path->src == datagram.src && path->dst == datagram.dst;
  if (checksum == Checksum::right) {
    if (same_flow) paths_.erase(key, [this](Path& mended) { out_.end_wait(mended.wait); });
    return;
  }

  if (path == nullptr) path = &paths_.insert(key, [this](Path& evicted) { out_.end_wait(evicted.wait); });
  if (!same_flow && path->wait != 0) return;
  if (path->wrong++ == 0) path->first = datagram.packet;
  path->src = datagram.src;
  path->dst = datagram.dst;
  path->last = datagram.packet.time;
  if (path->wrong >= kMinWrong) publish(*path, checksum, sender_trusted);
}

void CorruptPaths::publish(Path& path, Checksum checksum, bool sender_trusted) {
  const Subject subject(Party::of(path.src), Party::of(path.dst));
  const std::string which =
      checksum == Checksum::wrong_in_tunnel ? "wrong checksum in the tunnel's UDP header" : "wrong checksum";
  if (!sender_trusted) {
    return out_.raise(
        finding.bad_checksum, subject, path.first,
        [&] {
          return Evidence(fmt::format("packets from {} to {} have a {} (packet {})", subject.src().name,
                                      subject.dst().name, which, path.first.id.record()),
                          "None of this sender's checksums is right, so they may be left to its adapter. See "
                          "whether InCsumErrors rises on the receiver (nstat).");
        },
        Severity::note);
  }

  // Checksums are verified only once there is a wait, so the trouble is as old as that.
  const PacketRef since = out_.waits_between(path.src, path.dst).since;
  out_.wait(
      path.wait, finding.bad_checksum, subject,
      {subject.src(), subject.dst(), "to take packets that have a " + which,
       fmt::format("wrong in each of {} from packet {} on", path.wrong, path.first.id.record()), since});
  if (!path.review) {
    path.review = std::make_unique<Timer>(out_.timers(), [this, &path](Time now) {
      if (out_.waits_between(path.src, path.dst).count > 1)
        return path.review->arm(now + std::max(kReviewEvery, now - path.last));
      out_.end_wait(path.wait);
      path.wrong = 0;
    });
  }
  path.review->arm(path.last + kReviewEvery);
}

}  // namespace fabscope::net
