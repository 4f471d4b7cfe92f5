#pragma once

#include "dissectors/analyzer.h"

namespace fabscope::fuzz {

/// Does with each result what the front ends do, and throws if one breaks a promise that they rely on.
class ProbingSink final : public Sink {
 public:
  explicit ProbingSink(Needs needs) : needs_(needs) {}

  static void probe(const Summary& summary);

 private:
  Needs needs() const override { return needs_; }
  void on_flow(const Flow& flow) override;
  void on_message(const Flow& flow, const Message& message) override;
  void on_finding(const FindingEvent& event) override;
  void on_wait(const Wait& wait) override;
  void on_operation(const Operation& operation) override;

  Needs needs_;
  FieldTree tree_;
  Text line_;
};

}  // namespace fabscope::fuzz
