#include "dissectors/lnet/protocol.h"

#include "dissectors/lnet/fields.h"

namespace fabscope::lnet {

const Fields field;

const Protocol& protocol() {
  static const Protocol description{
      .name = "lnet",
      .filter_name = "mxlnd_lnet",
      .label = "LNet",
      .title = "Lustre LNet header",
      .types = kTypeNames,
      .fields = field.rows(),
  };
  return description;
}

}  // namespace fabscope::lnet
