#pragma once

#include <memory>
#include <string>

#include "dissectors/core/base/result.h"
#include "dissectors/core/model/frame.h"

struct bpf_program;
struct pcap;

namespace fabscope::capture {

/// A BPF expression, compiled for one link type.
class Filter {
 public:
  static Result<Filter> compile(const std::string& expression, LinkType link);
  static Result<Filter> compile(const std::string& expression, pcap* device);
  /// Fails for what compiles neither for Ethernet nor for the `any` device, and so is simply mistyped.
  static Result<> check_syntax(const std::string& expression);

  bool matches(const Frame& frame) const;
  bpf_program* program() const { return program_.get(); }

 private:
  std::shared_ptr<bpf_program> program_;
};

}  // namespace fabscope::capture
