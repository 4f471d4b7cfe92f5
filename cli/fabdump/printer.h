#pragma once

#include <memory>
#include <vector>

#include "cli/fabdump/view.h"
#include "dissectors/core/model/sink.h"

namespace fabscope::cli {

/// The sink that prints as it goes: decides what gets a line, and in which order.
class Printer final : public Sink {
 public:
  Printer(const Options& options, Output& output);

  void follow(const Timeline& timeline) { timeline_ = &timeline; }
  /// Writes the findings that were held back to follow their frame's messages.
  void end_frame() {
    if (!held_.empty()) [[unlikely]] {
      write_held();
    }
  }

  Needs needs() const override;
  void on_frame(const Frame& frame) override;
  void on_message(const Flow& flow, const Message& message) override;
  void on_finding(const FindingEvent& event) override;

 private:
  struct HeldFinding {
    FindingEvent event;
    std::string evidence;
  };

  void write_held();

  const Options& options_;
  PacketRef frame_;  // the one being analysed, with its own stamp
  Output& output_;
  const Timeline* timeline_ = nullptr;
  std::unique_ptr<View> view_;
  bool prints_findings_;
  std::vector<HeldFinding> held_;
};

}  // namespace fabscope::cli
