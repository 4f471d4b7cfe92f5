// A host's report as one line of JSON. docs/fabwhy.md describes the format.
#pragma once

#include <string>
#include <string_view>

#include "capture/output_file.h"
#include "dissectors/core/report/hosts/host_report.h"

namespace fabscope::capture {

/// It rises when an older program would misread a report. New keys alone do not change it.
constexpr unsigned kReportVersion = 1;

/// How every report begins as it is written.
constexpr std::string_view kReportStart = R"({"format":"fabscope-report")";

/// Without a final newline.
std::string encode_report(const hosts::HostReport& report);

/// The error completes "FILE ...". Whatever the input, the texts of the result are safe for a terminal.
Result<hosts::HostReport> decode_report(std::string_view json);

/// A report's file, which can be made before the program gives up its rights and written afterwards.
class ReportFile {
 public:
  /// As create_output(), with `{host}` expanded. Under sudo the file is the caller's.
  Result<> create(const std::string& pattern, const InputFiles& inputs);

  /// Call once.
  Result<> write(const hosts::HostReport& report);

 private:
  std::string path_;
  FileHandle file_;
};

}  // namespace fabscope::capture
