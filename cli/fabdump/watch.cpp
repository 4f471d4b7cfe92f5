#include "cli/fabdump/watch.h"

namespace fabscope::cli {

Watch::Watch(const Options& options, const capture::Format& format, const capture::InputFiles& inputs,
             Sink& printer)
    : options_(options), printer_(printer), prints_messages_(printer.needs().messages) {
  if (!options.records()) return;
  const auto report = [this](const std::string& event) {
    if (top_) top_->log_event(event);
    leave_screen();
    tell(event);
  };
  recorder_ = std::make_unique<capture::Recorder>(options.record, format, report, inputs);
}

void Watch::follow(const Analyzer& analyzer) {
  if (!recorder_) return;
  recorder_->name_by([this, &analyzer]() -> const FindingKind* {
    // An old fault that is over is not what this recording holds.
    constexpr Duration kRecent = 2s;
    Summary summary = analyzer.summary();
    options_.selection.narrow(summary);
    return summary.cause && summary.capture.last_time - summary.cause->last_time <= kRecent
               ? summary.cause->kind
               : nullptr;
  });
}

Result<std::string> Watch::start() {
  std::string banner;
  if (recorder_) {
    if (const auto prepared = recorder_->prepare(); !prepared) return tl::make_unexpected(prepared.error());
  }
  if (options_.metrics) {
    auto serving = Metrics::serve(*options_.metrics);
    if (!serving) return tl::make_unexpected(serving.error());
    metrics_ = std::move(*serving);
    banner = ", with metrics at " + metrics_->url();
  }
  if (options_.top) {
    auto opened = Top::open(options_.live.interface);
    if (!opened) return tl::make_unexpected(opened.error());
    top_ = std::move(*opened);
    leave_screen();
  }
  return banner;
}

bool Watch::on_tick(const Analyzer& analyzer) {
  constexpr int kPauseFactor = 9;  // summaries get at most a tenth of the time
  const auto now = std::chrono::steady_clock::now();
  const bool for_metrics = metrics_ && metrics_->wanted();
  const bool for_top = top_ && top_->due();
  if ((for_metrics || for_top) && now >= next_summary_) {
    Summary summary = analyzer.summary();
    options_.selection.narrow(summary);
    if (for_metrics) metrics_->publish(summary, recorder_.get());
    if (for_top) top_->show(summary);
    const auto done = std::chrono::steady_clock::now();
    next_summary_ = done + kPauseFactor * (done - now);
  }
  return !top_ || top_->handle_keys();
}

void Watch::leave_screen() {
  if (top_) top_->leave();
}

bool Watch::finish() {
  top_.reset();
  metrics_.reset();
  if (!recorder_) return true;
  recorder_->finish();
  return recorder_->failures() == 0;
}

Needs Watch::needs() const {
  Needs needs = printer_.needs();
  needs.messages |= recorder_ != nullptr;
  needs.frames |= recorder_ != nullptr;
  return needs;
}

void Watch::on_frame(const Frame& frame) {
  end_frame();
  printer_.on_frame(frame);
  if (!recorder_) return;
  recorder_->add(frame);
  analysed_ = frame.time;
}

void Watch::on_message(const Flow& flow, const Message& message) {
  if (prints_messages_) printer_.on_message(flow, message);
  if (recorder_) recorder_->on_message(flow, message);
}

void Watch::on_finding(const FindingEvent& event) {
  printer_.on_finding(event);
  if (!options_.selection.shows(event.finding)) return;
  if (recorder_) recorder_->on_finding(event);
  if (metrics_) metrics_->count(event);
  if (top_) top_->note(event);
}

}  // namespace fabscope::cli
