#include "probe/rxd/generator.h"

#include <array>

#include "probe/rxd/exchange.h"

namespace fabscope::probe {

const Generator& rxd_generator() {
  static constexpr auto kOperations =
      std::to_array<std::string_view>({"msg", "tagged", "write", "read", "atomic"});
  static constexpr auto kFaults = std::to_array<FaultKind>({
      {.fault = Fault::drop,
       .effect = "the server's socket discards packets",
       .finding = "rxd.loss",
       .from_the_start = true},
      {.fault = Fault::stall, .effect = "the server stops polling", .finding = "rxd.receiver_stalled"},
      {.fault = Fault::restart,
       .effect = "the client reopens its endpoint on the same port",
       .finding = "rxd.sender_restart",
       .fatal = true},
      {.fault = Fault::bad_key,
       .effect = "the client writes with a key that the server never issued",
       .finding = "rxd.access_refused",
       .fatal = true},
      {.fault = Fault::wrong_version,
       .effect = "the server answers as libfabric 1.7 does",
       .finding = "rxd.version_mismatch",
       .fatal = true,
       .from_the_start = true},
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
