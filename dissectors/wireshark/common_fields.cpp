#include "dissectors/wireshark/common_fields.h"

namespace fabscope::wireshark {

const Fields field;
const Limits limit;

const Protocol& protocol() {
  static const Protocol description{
      .name = "fabscope",
      .filter_name = "fabscope",
      .label = "fabscope",
      .title = "fabscope analysis",
      .fields = field.rows(),
      .limits = limit.rows(),
  };
  return description;
}

}  // namespace fabscope::wireshark
