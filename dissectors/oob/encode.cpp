#include "dissectors/oob/encode.h"

#include "dissectors/oob/wire.h"

namespace fabscope::oob {

Buffer encode_probe() {
  Buffer probe(kLongestHeader);
  for (const Shape& shape : kShapes)
    probe[shape.type_byte] = shape.codes[static_cast<std::size_t>(Type::probe)];
  return probe;
}

}  // namespace fabscope::oob
