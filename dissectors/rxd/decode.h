#pragma once

#include <optional>

#include "dissectors/core/model/endpoint.h"
#include "dissectors/core/model/field_tree.h"
#include "dissectors/rxd/wire.h"

namespace fabscope::rxd {

/// Never fails: a packet that breaks a rule has a `defect`, and keeps what was read. Only captured fields are
/// judged. The same rules serve for recognition.
Packet decode(const Payload& datagram, Layout layout = {}, FieldTree* tree = nullptr);

/// The address in an RTS, to which replies go. A verbs address has a GID and a LID; `as` chooses.
/// Empty if the capture cut it or its family is unknown.
std::optional<Endpoint> decode_source(Payload address, Family as);

}  // namespace fabscope::rxd
