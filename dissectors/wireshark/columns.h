#pragma once

#include "dissectors/wireshark/session.h"

namespace fabscope::wireshark {

/// The Protocol and Info columns of one frame: fabdump's lines for its top layer, then its findings.
class Columns {
 public:
  Columns(packet_info* pinfo, const Dissection& dissection)
      : columns_(pinfo->cinfo), dissection_(dissection) {}

  void add_message(const Message& message, std::string_view line);
  void add_finding(const char* id);
  void finish();
  /// Keeps the next dissector from overwriting the Info column.
  void fence();

 private:
  column_info* columns_;
  const Dissection& dissection_;
  const Protocol* top_ = nullptr;
};

}  // namespace fabscope::wireshark
