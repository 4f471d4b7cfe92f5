#include "probe/rxd/generator.h"

#include <array>

#include "probe/rxd/ends.h"

namespace fabscope::probe {

const Generator& rxd_generator() {
  static constexpr auto kOperations =
      std::to_array<std::string_view>({"msg", "tagged", "write", "read", "atomic"});
  static constexpr auto kFaults = std::to_array<FaultKind>({
      {Fault::drop, "the server's socket discards packets", "rxd.loss", true},
      {Fault::stall, "the server stops polling", "rxd.receiver_stalled"},
      {Fault::restart, "the client reopens its endpoint on the same port", "rxd.sender_restart"},
      {Fault::bad_key, "the client writes with a key that the server never issued", "rxd.access_refused"},
      {Fault::wrong_version, "the server answers as libfabric 1.7 does", "rxd.version_mismatch", true},
  });
  static const Generator generator{.name = "rxd",
                                   .help = "Messages, RMA and atomics through libfabric",
                                   .operations = kOperations,
                                   .faults = kFaults,
                                   .loss_heading = "dropped",
                                   .client = make_rxd_client,
                                   .server = make_rxd_server};
  return generator;
}

}  // namespace fabscope::probe
