#pragma once

#include "dissectors/wireshark/session.h"

namespace fabscope::wireshark {

/// The Protocol and Info columns of one frame: fabdump's lines for its top layer, then its findings.
class Columns {
 public:
  Columns(packet_info* pinfo, const Visit& visit) : columns_(pinfo->cinfo), visit_(visit) {}

  void add_message(const Message& message, std::string_view line);
  void add_finding(const char* id);
  void finish();
  /// Before another dissector writes its own.
  void keep();

 private:
  column_info* columns_;
  const Visit& visit_;
  const Protocol* top_ = nullptr;
};

}  // namespace fabscope::wireshark
