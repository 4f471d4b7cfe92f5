#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/finding.h"
#include "dissectors/core/model/settings.h"
#include "dissectors/scif/protocol.h"

namespace fabscope::scif {

struct Findings : FindingCatalog<protocol> {
  using enum Severity;

  const FindingKind& ring_full =
      add({"scif.ring_full", note, "Ring full",
           "The producer has no room at all. For a moment this is ordinary back-pressure, and one dump "
           "cannot tell how long it lasts.",
           "Let the rank run for some seconds, dump again and give both files to --ring. If the ring is "
           "often full but drains, raise btl_scif_segment_size."});
  const FindingKind& nearly_full = add({"scif.nearly_full", note, "No room for an eager fragment",
                                        "Neither the room at the end nor the room after a wrap holds an "
                                        "eager fragment, so large sends wait while small ones pass.",
                                        "If it is often so, raise btl_scif_segment_size."});
  const FindingKind& stuck_consumer =
      add({"scif.stuck_consumer", error, "Receiver not polling",
           "Between two dumps the consumer read nothing, although fragments were pending and the producer "
           "added more or had no room.",
           "The receiving rank is computing, blocked outside MPI or stopped, or a debugger held it between "
           "the dumps. Its state (ps) and a backtrace tell which."});
  const FindingKind& sequence_gap =
      add({"scif.sequence_gap", error, "Sequence number out of order",
           "A pending fragment's number is not the one before it plus 1. The consumer stops at that fragment "
           "and retries for ever.",
           "Dump again: a header that was still crossing the bus clears by itself. If the gap stays, the "
           "ring cannot recover; run without SCIF (--mca btl ^scif)."});
  const FindingKind& corrupt = add({"scif.corrupt", error, "Ring corrupt",
                                    "The ring's offsets or its pending fragments break the layout: memory "
                                    "was overwritten, or the dump is torn or cut short.",
                                    "Dump all of btl_scif_segment_size again, and leave scif.header at auto. "
                                    "If the same place is wrong, look for a stray write in either rank."});
};
extern const Findings finding;

inline constexpr auto kHeaderChoices =
    std::to_array<ValueName>({{0, "auto"}, {4, "plain"}, {8, "sequenced"}});

struct Thresholds : Catalog<Setting> {
  const Setting& header =
      add({"header", 0, "Whether fragments carry a sequence number (SCIF_USE_SEQ)", 0, 8, kHeaderChoices});
  const Setting& eager_bytes = add({"eager_bytes", 1024, "The job's btl_scif_eager_limit", 1, 65'535});
};
extern const Thresholds threshold;

}  // namespace fabscope::scif
