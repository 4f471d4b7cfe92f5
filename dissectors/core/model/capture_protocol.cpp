#include "dissectors/core/model/capture_protocol.h"

namespace fabscope::capture {

const Findings finding;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "capture",
      .filter_name = "capture",
      .label = "capture",
      .title = "The capture itself",
      .findings = finding.rows(),
      .limits = limit.rows(),
  };
  return description;
}

}  // namespace fabscope::capture
