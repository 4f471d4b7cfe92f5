#pragma once

#include <optional>

#include "dissectors/core/model/cursor.h"
#include "dissectors/lnet/wire.h"

namespace fabscope::lnet {

/// Reads the header at the cursor; `in.cut()` then tells whether it was cut. In the tree it is a layer of its
/// own, which includes the payload if that `follows` the header.
Header decode(Cursor& in, bool follows);

/// Empty if the payload is no ping reply. Holds the interfaces that were captured.
std::optional<PingReply> decode_ping_reply(Cursor in);

/// Reads a NID in the cursor's byte order, and shows it as text.
inline Nid read_nid(Cursor& in, const Field& field) {
  const Nid nid{in.u64()};
  if (in.tree() != nullptr && in.ok()) in.derived_text(field, in.offset() - 8, nid.text());
  return nid;
}

/// Offers the data of a PUT to Wireshark's dissector for its portal, which is Lustre's.
void hand_over_put(FieldTree& tree, std::uint32_t portal, std::uint64_t match_bits, Place data);

}  // namespace fabscope::lnet
