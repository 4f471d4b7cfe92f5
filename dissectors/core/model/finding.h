#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "dissectors/core/base/catalog.h"
#include "dissectors/core/model/flow.h"
#include "dissectors/core/model/frame.h"

namespace fabscope {

enum class Severity : std::uint8_t {
  note,     ///< normal behaviour worth knowing
  warning,  ///< degraded
  error,    ///< stuck or broken
};

std::string_view severity_name(Severity severity);

/// What code outside a protocol needs to know of a kind of finding.
struct FindingTraits {
  bool loss = false;  ///< each occurrence is a packet that did not reach the receiving process
};

/// One declaration drives --explain, the summary, Wireshark's expert info and the findings reference.
struct FindingKind {
  std::string_view id;  ///< protocol.name
  Severity severity;    ///< the usual one; an occurrence may say otherwise
  std::string_view title;
  std::string_view meaning;
  std::string_view advice;
  FindingTraits traits = {};
  const Protocol& (*protocol)() = nullptr;  ///< set by its FindingCatalog

  /// The id without its protocol.
  std::string_view name() const;
};

/// The findings of the protocol that `Owner` returns.
template <const Protocol& (*Owner)()>
class FindingCatalog : public Catalog<FindingKind> {
 protected:
  const FindingKind& add(FindingKind kind) {
    kind.protocol = Owner;
    return Catalog::add(kind);
  }
};

/// What was seen this time. Text from packets goes through escaped() first.
struct Evidence {
  Evidence(std::string seen, std::string particular_advice = {})
      : text(std::move(seen)), advice(std::move(particular_advice)) {}

  std::string text;
  std::string advice;  ///< empty for the kind's own
};

/// All occurrences of one kind on one subject.
struct Finding {
  std::uint32_t index = 0;  ///< its place among the run's findings, which never changes
  const FindingKind* kind = nullptr;
  Severity severity = Severity::note;
  FlowId flow = 0;
  Party src;
  Party dst;
  std::uint64_t count = 0;
  PacketRef first;
  Time last_time;
  bool active = false;  ///< a condition that still holds
  std::string evidence;
  std::string advice;
};

/// A finding as it happens.
struct FindingEvent {
  enum class Change : std::uint8_t { raised, repeated, cleared };

  const Finding& finding;
  Change change;
  Severity severity;
  PacketRef packet;           ///< the evidence, which may precede the frame being fed
  Time time;                  ///< when it was concluded
  bool from_silence;          ///< concluded from time passing or the end of input, not from a frame
  std::string_view evidence;  ///< of this occurrence; of a repeated note only if the sink needs messages
};

/// The cap of a table. Reaching it raises capture.limit_reached.
struct Limit {
  std::string_view what;
  std::size_t cap;
  std::string_view effect;
};

}  // namespace fabscope
