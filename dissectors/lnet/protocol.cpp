#include "dissectors/lnet/protocol.h"

#include "dissectors/lnet/fields.h"
#include "dissectors/lnet/limits.h"
#include "dissectors/lnet/tracker.h"

namespace fabscope::lnet {

const Fields field;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "lnet",
      .filter_name = "mxlnd_lnet",
      .label = "LNet",
      .title = "Lustre LNet header",
      .types = kTypeNames,
      .fields = field.rows(),
      .limits = limit.rows(),
      .make_tracker = make_tracker,
  };
  return description;
}

}  // namespace fabscope::lnet
