#pragma once

#include "dissectors/core/base/catalog.h"
#include "dissectors/scif/wire.h"

namespace fabscope::scif {

inline constexpr auto kOb1FlagNames = std::to_array<ValueName>(
    {{1, "ACK"}, {2, "NBO"}, {4, "PIN"}, {8, "CONTIG"}, {16, "NORDMA"}, {32, "SIGNAL"}});

struct Fields : Catalog<Field> {
  using enum FieldType;

  const Field& seq =
      add({"seq", u32, "Ring sequence number", "Only in builds with SCIF_USE_SEQ; starts at 4112"});
  const Field& tag = add({"tag", hex8, "Tag", "Which layer the fragment is for; 0x41 to 0x49 are ob1"});
  const Field& type = add({"type", u8, "Type", "The ob1 type, or OTHER for another layer", kTypeNames});
  const Field& size = add({"size", u16, "Size", "Payload bytes, without the ring's header"});
  const Field& ob1_flags =
      add({"flags", flags, "ob1 flags", "With NBO the header is big-endian", kOb1FlagNames});
  const Field& communicator =
      add({"communicator", u16, "Communicator", "Its context id; 0 is MPI_COMM_WORLD"});
  const Field& source = add({"source", i32, "Source rank", "The sender's rank in the communicator"});
  const Field& mpi_tag = add({"mpi_tag", i32, "MPI tag", "Negative tags are internal, as in collectives"});
  const Field& mpi_seq =
      add({"mpi_seq", u16, "MPI sequence number", "Orders matching; it does not show loss in the ring"});
  const Field& message_length = add({"message_length", u64, "Message length", "Of the whole large message"});
  const Field& message_offset =
      add({"message_offset", u64, "Message offset", "Where in the large message to go on"});
  const Field& wanted =
      add({"wanted", u64, "Bytes wanted", "How much the receiver asks for; absent in 1.10"});
  const Field& send_request = add({"send_request", hex64, "Sender's request", "A pointer in the sender"});
  const Field& receive_request =
      add({"receive_request", hex64, "Receiver's request", "A pointer in the receiver"});
  const Field& data = add({"data", bytes, "Data", "Application data, or a payload that is not decoded"});
  const Field& offset = add({"offset", u32, "Offset", "Where the fragment lies in the segment"});
};
extern const Fields field;

}  // namespace fabscope::scif
