#pragma once

#include <array>
#include <deque>

#include "probe/base/generator.h"
#include "probe/base/pattern.h"
#include "probe/rxd/exchange.h"
#include "probe/rxd/fabric.h"
#include "probe/rxd/udp_socket.h"

namespace fabscope::probe {

/// One call into libfabric. Its address is the call's context, so it comes back with the completion.
struct WorkRequest {
  fi_context provider_space{};
  RxdOperation operation = RxdOperation::msg;
  bool receive = false;
  std::size_t local = 0;  ///< an offset into the channel's memory
  std::size_t size = 0;
  std::uint64_t remote = 0;
  std::uint64_t key = 0;
  std::uint64_t number = 0;
};

struct Event {
  WorkRequest work;  ///< for a write or atomic from the peer, only `operation` and `size`
  bool from_peer;
};

/// The layout of the registered memory. It is the same at both ends, so each can compute the other's
/// addresses.
struct MemoryMap {
  enum Area : std::uint8_t { messages, tagged_messages, transfers, atomics, areas };

  std::size_t pattern_size;
  std::size_t slot_size;
  std::size_t slots;  ///< in each area

  std::size_t check_result(PayloadCheck which) const {
    return pattern_size + static_cast<std::size_t>(which);
  }
  std::size_t slot(Area area, std::uint64_t number) const {
    return pattern_size + sizeof(std::uint64_t) + (area * slots + number % slots) * slot_size;
  }
};

/// What both ends do with libfabric: keep receives posted, queue what it cannot take yet, and poll.
class Channel {
 public:
  Channel(const Plan& plan, const Address& local);

  /// Fails unless `name` is on `host`.
  void set_peer(const std::string& name, const Address& host);
  void submit(const WorkRequest& work);
  /// What has completed. If nothing has, waits a moment, but not past `until`. Valid until the next call.
  std::span<const Event> poll(Instant until);
  /// Forgets everything and opens the same address again, as a restarted process would.
  void reopen(const Plan& plan);

  std::span<std::uint8_t> memory(std::size_t offset, std::size_t size) {
    return {memory_.get() + offset, size};
  }
  const MemoryMap& map() const { return map_; }
  const Pattern& pattern() const { return pattern_; }
  const Fabric& fabric() const { return *fabric_; }
  const std::optional<UdpSocket>& udp() const { return udp_; }
  std::optional<UdpSocket>& udp() { return udp_; }
  Counters counters() const;

 private:
  void open(const Plan& plan, const Address& local);
  bool issue(WorkRequest& work);
  void take(const fi_cq_tagged_entry& entry);
  void wait_for_packets(Instant until);

  Pattern pattern_;
  MemoryMap map_;
  std::unique_ptr<std::uint8_t[]> memory_;  ///< left untouched until used, so an idle area costs nothing
  std::deque<WorkRequest> work_requests_;
  std::vector<WorkRequest*> free_requests_;
  std::deque<WorkRequest*> backlog_;
  std::optional<Fabric> fabric_;
  std::optional<UdpSocket> udp_;
  std::vector<Event> events_;
  std::array<std::uint64_t, 5> sent_{};  ///< by RxdOperation
  std::size_t unacknowledged_ = 0;
  bool handshake_done_ = false;  ///< until the handshake is over, libfabric takes operations but sends none
  bool paced_;
  bool just_sent_ = false;
  bool drained_ = true;
  std::optional<Instant> idle_since_;
};

}  // namespace fabscope::probe
