#pragma once

#include "dissectors/ob1/fields.h"
#include "dissectors/scif/wire.h"

namespace fabscope::scif {

struct Fields : ob1::Fields {
  using enum FieldType;

  const Field& seq =
      add({"seq", u32, "Ring sequence number", "Only in builds with SCIF_USE_SEQ; starts at 4112"});
  const Field& tag = add({"tag", hex8, "Tag", "Which layer the fragment is for; 0x41 to 0x49 are ob1"});
  const Field& type = add({"type", u8, "Type", "The ob1 type, or OTHER for another layer", ob1::kTypeNames});
  const Field& size = add({"size", u16, "Size", "Payload bytes, without the ring's header"});
  const Field& data = add({"data", bytes, "Data", "Application data, or a payload that is not decoded"});
  const Field& offset = add({"offset", u32, "Offset", "Where the fragment lies in the segment"});
};
extern const Fields field;

}  // namespace fabscope::scif
